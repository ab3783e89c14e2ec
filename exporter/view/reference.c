/* docs/metrics.md, from the table that the exposition comes from. */
#include "exporter/view/exposition.h"
#include "exporter/view/fields.h"

static const char introduction[] =
	"# Metrics\n\n"
	"<!-- `make docs` writes this file from exporter/view/fields.c. -->\n\n"
	"A value that should exist and cannot be had is an absent series plus one `gpumem_unknown`, whose\n"
	"[reason](reasons.md) says why. A value that does not apply is absent with no reason.\n\n"
	"`device` is the PCI address, or the platform name where there is none. `region` is `gtt` (host RAM "
	"that\n"
	"the GPU holds), `carveout` (RAM that firmware set aside for an integrated GPU) or `vram` (a "
	"discrete\n"
	"card's own). An empty label is left out. Names that end in `_total` are counters, and the rest "
	"gauges.\n\n"
	"| Metric | Labels | Meaning |\n| --- | --- | --- |\n";

static void add_row(struct buffer *out, const struct field *field, const char *labels)
{
	buffer_printf(out, "| `gpumem_%s` | %s | %s |\n", field->metric, *labels ? labels + 2 : "",
		      field->help);
}

static void add_rows(struct buffer *out, struct arena *arena, const struct field *field, const char *labels)
{
	const char *details = "";

	for (; field->type != FIELD_END; field++) {
		const char **list = field->info_only ? &details : &labels;

		if (field->label)
			*list = arena_printf(arena, "%s, %s", *list, field->label);
		if (field->help)
			add_row(out, field,
				arena_printf(arena, "%s%s", labels,
					     field->type == FIELD_INFO ? details : ""));
		if (field->type == FIELD_INFO)
			details = "";
		if (field->type == FIELD_OBJECT || field->type == FIELD_LIST) {
			add_rows(out, arena, field + 1, labels);
			field = field_end(field);
		}
	}
}

void reference_write(struct buffer *out)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	buffer_puts(out, introduction);
	add_rows(out, &arena, fields, "");
	add_row(out, &unknown_field, ", metric, reason");
	out->failed |= arena.failed;
}

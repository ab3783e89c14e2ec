/* Prometheus text and OpenMetrics. One walk of the snapshot sorts the samples into their families. */
#include "exporter/view/exposition.h"

#include "collectors/base/text.h"
#include "exporter/view/fields.h"

#include <stdlib.h>

#define PREFIX "gpumem_"

struct family {
	const struct field *end; /* of an object or a list, found when first needed */
	struct buffer samples;
	struct buffer header[2]; /* for each format, made when first needed */
};

struct walk {
	struct family *families;       /* one for each row, and then the unknowns */
	struct buffer labels, details; /* each label with a comma before it */
};

static void add_label(struct buffer *out, const char *name, const char *value)
{
	if (!*value)
		return;
	buffer_puts(out, ",");
	buffer_puts(out, name);
	buffer_puts(out, "=\"");
	for (;; value++) {
		size_t plain = strcspn(value, "\\\"\n");

		buffer_add(out, value, plain);
		value += plain;
		if (!*value)
			break;
		buffer_add(out, (char[]){ '\\', *value == '\n' ? 'n' : *value }, 2);
	}
	buffer_puts(out, "\"");
}

/* By hand, since printf would be a third of the cost of a scrape. */
static void add_value(struct buffer *out, int64_t value, int decimals)
{
	char text[32], *end = text + sizeof(text), *at = end;
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;

	for (; decimals && rest % 10 == 0; decimals--)
		rest /= 10;
	*--at = '\n';
	for (int digits = 0; rest || digits <= decimals; digits++, rest /= 10) {
		if (decimals && digits == decimals)
			*--at = '.';
		*--at = (char)('0' + rest % 10);
	}
	if (value < 0)
		*--at = '-';
	*--at = ' ';
	buffer_add(out, at, end - at);
}

static void add_sample(struct walk *walk, const struct field *field, int64_t value)
{
	struct buffer *out = &walk->families[field - fields].samples;

	buffer_puts(out, PREFIX);
	buffer_puts(out, field->metric);

	size_t brace = out->size;

	buffer_add(out, walk->labels.data, walk->labels.size);
	if (field->type == FIELD_INFO) {
		buffer_add(out, walk->details.data, walk->details.size);
		walk->details.size = 0;
	}
	if (out->size > brace) {
		out->data[brace] = '{';
		buffer_puts(out, "}");
	}
	add_value(out, value, field->decimals);
}

static void add_reading(struct walk *walk, const struct field *field, struct reading reading)
{
	struct buffer *out = &walk->families[fields_length].samples;

	if (is_known(reading) && field->help)
		add_sample(walk, field, reading.value);
	if (!is_unknown(reading))
		return;
	buffer_puts(out, PREFIX "unknown{metric=\"" PREFIX);
	buffer_puts(out, field->metric);
	buffer_puts(out, "\"");
	buffer_add(out, walk->labels.data, walk->labels.size);
	add_label(out, "reason", reason_names[reading.reason]);
	buffer_puts(out, "} 1\n");
}

static const struct field *end_of(struct walk *walk, const struct field *field)
{
	struct family *family = &walk->families[field - fields];

	return family->end = family->end ?: field_end(field);
}

/* Walks the rows from `field` to their end. */
static void walk_item(struct walk *walk, const struct field *field, const char *item)
{
	size_t outer_labels = walk->labels.size;

	for (; field->type != FIELD_END; field++) {
		if (field->label) {
			add_label(field->info_only ? &walk->details : &walk->labels, field->label,
				  field_as_text(field, item));
		} else if (field->type == FIELD_INFO) {
			add_sample(walk, field, 1);
		} else if (field->metric) {
			add_reading(walk, field, *(const struct reading *)(item + field->offset));
		} else if (field->type == FIELD_OBJECT) {
			walk_item(walk, field + 1, item + field->offset);
			field = end_of(walk, field);
		} else if (field->type == FIELD_LIST) {
			struct list list = field_list(field, item);

			for (size_t i = 0; i < list.count; i++)
				walk_item(walk, field + 1, list.at + i * field->item_size);
			field = end_of(walk, field);
		}
	}
	walk->labels.size = outer_labels;
}

static void make_header(const struct field *field, enum format format, struct buffer *out)
{
	const char *name = field->metric, *type = ends_with(name, "_total") ? "counter" : "gauge";
	int length = (int)strlen(name);

	/* OpenMetrics names a family without the suffix of its samples. */
	if (format == FORMAT_OPENMETRICS && ends_with(name, "_info"))
		type = "info";
	if (format == FORMAT_OPENMETRICS && !equal(type, "gauge"))
		length = (int)(strrchr(name, '_') - name);
	buffer_printf(out, "# HELP " PREFIX "%.*s %s\n# TYPE " PREFIX "%.*s %s\n", length, name, field->help,
		      length, name, type);
}

/* Appends a part that may have run out of memory, and makes it ready for another try if so. */
static void add_part(struct buffer *out, struct buffer *part)
{
	buffer_add(out, part->data, part->size);
	out->failed |= part->failed;
	if (part->failed)
		buffer_clear(part);
}

void exposition_write(const struct snapshot *snapshot, enum format format, struct buffer *out)
{
	static struct walk walk; /* kept, so that a steady scrape allocates nothing */

	walk.families = walk.families ?: calloc(fields_length + 1, sizeof(*walk.families));
	if (!walk.families) {
		out->failed = true;
		return;
	}
	walk_item(&walk, fields, (const char *)snapshot);
	for (size_t i = 0; i <= fields_length; i++) {
		struct family *family = &walk.families[i];

		if (!family->samples.size && !family->samples.failed)
			continue;
		if (!family->header[format].size)
			make_header(i < fields_length ? &fields[i] : &unknown_field, format,
				    &family->header[format]);
		add_part(out, &family->header[format]);
		add_part(out, &family->samples);
		buffer_clear(&family->samples);
	}
	add_part(out, &walk.labels);
	add_part(out, &walk.details);
	if (format == FORMAT_OPENMETRICS)
		buffer_puts(out, "# EOF\n");
}

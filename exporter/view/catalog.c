#include "exporter/view/catalog.h"

#include "exporter/view/fit.h"
#include "exporter/view/json.h"
#include "exporter/view/rows.h"

#include <inttypes.h>

/* clang-format off */
static const struct field catalog_fields[] = {
	VALUE(catalog, version, "version"),
	ENUM(catalog, verdict, "verdict", verdict_names),
	VALUE(catalog, hidden_variants, "hidden_variants"),
	EACH(catalog, models, "models"),
		TEXT(catalog_model, alias, "alias"),
		TEXT(catalog_model, server, "server"),
		ENUM(catalog_model, verdict, "verdict", verdict_names),
		BOOL(catalog_model, loaded, "loaded"),
		EACH(catalog_model, variants, "variants"),
			TEXT(variant, id, "id"),
			TEXT(variant, backend, "backend"),
			VALUE(variant, min_bytes, "min_bytes"),
			BOOL(variant, lower_bound, "lower_bound"),
			ENUM(variant, verdict, "verdict", verdict_names),
			BOOL(variant, may_fit, "may_fit"),
			BOOL(variant, loaded, "loaded"),
			TEXT(variant, best.device, "device"),
			TEXT(variant, best.check, "check"),
			TEXT(variant, best.limit, "limit"),
			TEXT(variant, best.reason, "reason"),
			VALUE(variant, best.room, "room_bytes"),
			VALUE(variant, best.margin, "margin_bytes"),
			TEXT(variant, best.detail, "detail"),
		END,
	END,
	EACH(catalog, unlisted, "unlisted"),
		TEXT(unlisted, server, "server"),
		TEXT(unlisted, reason, "reason"),
	END,
	END,
};
/* clang-format on */

json_t *catalog_to_json(const struct catalog *catalog)
{
	return fields_to_json(catalog_fields, catalog);
}

static struct cell name_cell(struct document *doc, const char *name, bool loaded)
{
	return text_cell(TONE_PLAIN, loaded ? arena_printf(&doc->arena, "%s (loaded)", name) : name);
}

static void add_model(struct document *doc, const struct catalog_model *model)
{
	struct cell alias = name_cell(doc, model->alias, model->loaded), none = { 0 };
	struct cell server = text_cell(TONE_PLAIN, model->server);

	if (!model->variants.count)
		ADD_ROW(doc, verdict_cell(model->verdict), server, alias, none, none, none,
			text_cell(TONE_PLAIN, "it has no variant"));
	FOR_EACH (variant, model->variants)
		ADD_ROW(doc,
			variant->may_fit ? text_cell(TONE_WARN, "may fit") : verdict_cell(variant->verdict),
			server, alias, model->server ? none : name_cell(doc, variant->id, variant->loaded),
			text_cell(TONE_PLAIN, variant->backend), text_cell(TONE_PLAIN, variant->best.device),
			text_cell(TONE_PLAIN, variant->best.detail));
}

void catalog_describe(const struct catalog *catalog, struct document *doc)
{
	int64_t hidden = catalog->hidden_variants.value;
	bool lower_bounds = false;

	add_title(doc, "Models by total capacity, whatever is in use now");
	/* The verdict is first because a terminal cuts long text in the first column, and ids must stay
	 * whole. */
	ADD_TABLE(doc, "Verdict", "Server", "Model", "Variant", "Backend", "GPU", "Why");
	FOR_EACH (model, catalog->models) {
		add_model(doc, model);
		FOR_EACH (variant, model->variants)
			lower_bounds |= variant->lower_bound;
	}
	if (lower_bounds)
		add_line(doc, TONE_PLAIN,
			 "The need is the file's size, which is only a lower bound: context takes more.");
	if (hidden)
		add_line(doc, TONE_QUIET, "%" PRId64 " %s not fit; --all shows why.", hidden,
			 hidden == 1 ? "variant does" : "variants do");
	FOR_EACH (item, catalog->unlisted)
		add_line(doc, TONE_WARN, "The models of %s are unknown (%s).", item->server, item->reason);
	if (!catalog->models.count && !hidden && !catalog->unlisted.count)
		add_line(doc, TONE_PLAIN, "There are no models.");
}

#include "exporter/view/status_sections.h"

#include "collectors/base/text.h"

static struct cell expiry_cell(struct document *doc, struct reading expires_at, struct reading now)
{
	struct reading left = reading_less(expires_at, now);

	if (!applies(expires_at))
		return text_cell(TONE_PLAIN, "never");
	return reading_cell(doc, left,
			    left.value ? arena_printf(&doc->arena, "in %s", span_words(doc, left.value))
				       : "when idle");
}

static const char *amount_words(struct document *doc, struct reading bytes, const char *what)
{
	return arena_printf(&doc->arena, "%s %s", size_cell(doc, bytes).text, what);
}

/* GTT is part of the RAM. A carve-out is named as what it is, never as VRAM. */
static struct cell freed_cell(struct document *doc, const struct model *model)
{
	const struct {
		const char *what;
		struct reading bytes;
	} others[] = {
		{ "carve-out", region_use(&model->uses, NULL, REGION_CARVEOUT) },
		{ "VRAM", region_use(&model->uses, NULL, REGION_VRAM) },
		{ "swap", model->swapped },
	};
	const char *list = amount_words(doc, model->host_bytes, "RAM");

	for (size_t i = 0; i < COUNT(others); i++)
		if (is_true(others[i].bytes))
			list = join_words(doc, list, amount_words(doc, others[i].bytes, others[i].what));
	return reading_cell(doc, model->host_bytes, list);
}

static bool has_claim(const struct model *model)
{
	return applies(model->claimed) || applies(model->claimed_gpu);
}

static void add_measured(struct document *doc, const struct model *model, struct cell name,
			 struct cell context)
{
	struct cell none = { 0 };

	if (is_known(model->measured)) {
		name.text = arena_printf(&doc->arena, "%s, PID %s", name.text,
					 pid_words(doc, model->pids.at, model->pids.count));
		ADD_ROW(doc, name, none, size_cell(doc, model->gpu_bytes), freed_cell(doc, model), context);
	} else {
		ADD_ROW(doc, name, none, none, reading_cell(doc, model->measured, ""), context);
	}
}

static void add_model(struct document *doc, const struct model *model, struct reading now)
{
	struct cell name = text_cell(TONE_PLAIN, model->name),
		    context = count_cell(doc, model->context_tokens);

	if (!has_claim(model)) {
		add_measured(doc, model, name, context);
		return;
	}
	ADD_ROW(doc, name, size_cell(doc, model->claimed), size_cell(doc, model->claimed_gpu),
		reading_cell(doc, model->claimed_host, amount_words(doc, model->claimed_host, "RAM")),
		context, expiry_cell(doc, model->expires_at, now));
	if (applies(model->measured))
		add_measured(doc, model, text_cell(TONE_QUIET, "  measured"), (struct cell){ 0 });
}

void describe_server(struct document *doc, const struct server *server, struct reading now)
{
	const char *about = equal(server->name, server->kind) ? "" : server->kind;
	size_t shown = rows_shown(doc, server->models.count);
	bool claims = false;

	FOR_EACH (model, server->models)
		claims |= has_claim(model);
	if (has_text(server->version))
		about = join_words(doc, about, arena_printf(&doc->arena, "version %s", server->version));
	if (has_text(server->workload))
		about = join_words(doc, about, arena_printf(&doc->arena, "in %s", server->workload));
	if (claims)
		about = join_words(doc, about, "each model's first row is the server's claim");
	add_title(doc, "Server %s", server->name);
	add_line(doc, TONE_QUIET, "%s", about);
	if (is_false(server->up))
		add_line(doc, TONE_BAD, "The server is down.");
	add_if_unknown(doc, "Loaded models", server->model_count);
	if (is_false(server->model_count))
		add_line(doc, TONE_PLAIN, "No model is loaded.");
	ADD_TABLE(doc, "Loaded model", ">Size", ">On a GPU", "Unloading gives back", ">Context", "Unloads");
	for (size_t i = 0; i < shown; i++)
		add_model(doc, &server->models.at[i], now);
	if (shown < server->models.count)
		add_line(doc, TONE_QUIET, "%zu more are loaded; `status --json` lists all.",
			 server->models.count - shown);
}

void describe_unasked(struct document *doc, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < rows_shown(doc, snapshot->unasked.count); i++) {
		const struct unasked *server = &snapshot->unasked.at[i];

		add_title(doc, "Server %s in %s", server->kind, server->workload);
		add_line(doc, TONE_PLAIN, "It is not asked: %s.", server->why);
		add_line(doc, TONE_PLAIN, "%s", server->remedy);
	}
}

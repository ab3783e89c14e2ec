#include "exporter/view/fit.h"

#include "exporter/view/json.h"
#include "exporter/view/rows.h"
#include "exporter/view/status_sections.h"

/* clang-format off */
static const struct field fit_fields[] = {
	VALUE(fit, version, "version"),
	ENUM(fit, verdict, "verdict", verdict_names),
	VALUE(fit, request.size, "size_bytes"),
	VALUE(fit, request.host_size, "host_bytes"),
	BOOL(fit, request.capacity, "capacity"),
	EACH(fit, targets, "targets"),
		TEXT(target, machine, "machine"),
		ENUM(target, backend, "backend", backend_names),
		TEXT(target, device, "device"),
		TEXT(target, name, "name"),
		TEXT(target, render_node, "render_node"),
		ENUM(target, verdict, "verdict", verdict_names),
		TEXT(target, check, "check"),
		TEXT(target, limit, "limit"),
		TEXT(target, reason, "reason"),
		VALUE(target, need, "need_bytes"),
		VALUE(target, room, "room_bytes"),
		BOOL(target, bounded, "room_is_bound"),
		VALUE(target, margin, "margin_bytes"),
		TEXT(target, detail, "detail"),
		TEXTS(target, notes, "notes"),
		EACH(target, unload, "unload"),
			TEXT(unload, server, "server"),
			TEXT(unload, model, "model"),
			VALUE(unload, bytes, "bytes"),
			BOOL(unload, claimed, "claimed"),
		END,
	END,
	END,
};
/* clang-format on */

json_t *fit_to_json(const struct fit *fit)
{
	return fields_to_json(fit_fields, fit);
}

struct cell verdict_cell(enum verdict verdict)
{
	static const struct cell cells[] = {
		[VERDICT_FITS] = { "fits", TONE_GOOD },
		[VERDICT_UNKNOWN] = { "unknown", TONE_WARN },
		[VERDICT_NO] = { "does not fit", TONE_BAD },
	};

	return cells[verdict];
}

static const char *backend_words(const struct fit *fit, const struct target *target)
{
	if (target->backend == BACKEND_CPU && fit->request.backend != BACKEND_CPU)
		return "cpu (fallback)";
	return backend_names[target->backend];
}

static void add_advice(struct document *doc, const struct target *target)
{
	const char *subject = arena_printf(&doc->arena, "%s%s%s%s%s", target->machine ?: "",
					   target->machine ? ", " : "", backend_names[target->backend] ?: "",
					   target->device ? " on " : "", target->device ?: "");
	const char *models = "";

	FOR_EACH (note, target->notes)
		add_line(doc, TONE_PLAIN, "%s: %s", subject, *note);
	FOR_EACH (unload, target->unload)
		models = join_words(doc, models,
				    arena_printf(&doc->arena, "%s of %s (%s%s)", unload->model,
						 unload->server, size_cell(doc, unload->bytes).text,
						 unload->claimed ? " by its claim" : ""));
	if (*models)
		add_line(doc, TONE_PLAIN, "%s: It would fit after unloading %s.", subject, models);
}

void fit_describe(const struct fit *fit, struct document *doc)
{
	static const char *const answers[] = { [VERDICT_FITS] = "fits",
					       [VERDICT_UNKNOWN] = "may or may not fit",
					       [VERDICT_NO] = "does not fit" };
	const struct fit_request *request = &fit->request;
	const char *beside = is_true(request->host_size)
				     ? arena_printf(&doc->arena, ", with %s of host RAM beside it,",
						    size_cell(doc, request->host_size).text)
				     : "";
	bool any_gpu = request->backend == BACKEND_CPU;

	add_title(doc, "%s%s %s %s",
		  is_known(request->size) ? size_cell(doc, request->size).text : "A model of unknown size",
		  beside, answers[fit->verdict], request->capacity ? "an empty machine" : "now");
	ADD_TABLE(doc, "Machine", "Backend", "GPU", "Render node", "Verdict", "Why");
	FOR_EACH (target, fit->targets) {
		any_gpu |= target->device || target->backend == BACKEND_ANY;
		ADD_ROW(doc, text_cell(TONE_PLAIN, target->machine),
			text_cell(TONE_PLAIN, backend_words(fit, target)),
			text_cell(TONE_PLAIN, target->device),
			text_cell(TONE_PLAIN, target->verdict == VERDICT_NO ? "" : target->render_node),
			verdict_cell(target->verdict), text_cell(TONE_PLAIN, target->detail));
	}
	if (!any_gpu)
		add_line(doc, TONE_PLAIN,
			 fit->verdict == VERDICT_NO ? "No GPU was found." : "The GPUs could not be listed.");
	FOR_EACH (target, fit->targets)
		add_advice(doc, target);
}

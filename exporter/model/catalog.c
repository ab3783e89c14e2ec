#include "exporter/model/catalog.h"

#include "collectors/base/text.h"

#define IMPLIED_TAG ":latest"

struct judging {
	const struct snapshot *snapshot;
	struct fit_request request;
	bool all;
	struct arena *arena, scratch;
};

void catalog_add_installed(struct catalog *catalog, const char *server, const char *name,
			   struct reading file_bytes, bool cloud, struct arena *arena)
{
	struct catalog_model model = { .alias = name, .server = server };

	if (cloud) {
		*PUSH(arena, model.variants) = (struct variant){ name, "cloud", RUNS_IN_CLOUD, known(0) };
	} else {
		*PUSH(arena, model.variants) =
			(struct variant){ name, "gpu", RUNS_ON_ANY_GPU, file_bytes, true };
		*PUSH(arena, model.variants) =
			(struct variant){ name, "cpu", RUNS_ON_BACKEND, file_bytes, true };
	}
	*PUSH(arena, catalog->models) = model;
}

static enum verdict better(enum verdict a, enum verdict b)
{
	return a < b ? a : b;
}

static bool same_model(const char *a, const char *b)
{
	const char *rest = after(a, b) ?: after(b, a);

	return rest && (!*rest || equal(rest, IMPLIED_TAG));
}

/* With no `server_name`, on any server. */
static bool is_loaded(const struct snapshot *snapshot, const char *server_name, const char *name)
{
	FOR_EACH (server, snapshot->servers)
		FOR_EACH (model, server->models)
			if (same_model(model->name, name) &&
			    (!server_name || equal(server->name, server_name)))
				return true;
	return false;
}

/* Of the targets that gave the answer, the one with the most room. */
static struct target best_target(const struct fit *fit)
{
	const struct target *best = NULL;

	FOR_EACH (target, fit->targets) {
		if (target->verdict != fit->verdict ||
		    (!target->device && fit->request.backend != BACKEND_CPU))
			continue;
		if (!best || exceeds(target->margin, best->margin) ||
		    (is_known(target->margin) && !is_known(best->margin)))
			best = target;
	}
	if (best)
		return *best;
	return (struct target){ .verdict = fit->verdict,
				.check = "backend",
				.detail = fit->verdict == VERDICT_NO ? "no GPU was found"
								     : "the GPUs could not be listed" };
}

static struct target place(struct judging *judging, const struct variant *variant)
{
	int backend =
		variant->runs == RUNS_ON_ANY_GPU ? BACKEND_ANY : name_index(backend_names, variant->backend);

	if (variant->runs == RUNS_IN_CLOUD)
		return (struct target){ .verdict = VERDICT_FITS, .detail = "it needs no memory here" };
	if (backend < 0)
		return (struct target){
			.verdict = VERDICT_UNKNOWN,
			.check = "backend",
			.reason = reason_names[*variant->backend ? REASON_UNSUPPORTED : REASON_ABSENT],
			.detail = *variant->backend ? "the backend is not one of vulkan, rocm, cuda, cpu"
						    : "it names no backend"
		};
	judging->request.backend = backend;
	judging->request.size = variant->min_bytes;
	arena_reset(&judging->scratch);

	struct fit fit = fit_evaluate(judging->snapshot, &judging->request, &judging->scratch);
	struct target best = best_target(&fit);

	judging->arena->failed |= judging->scratch.failed;
	return (struct target){ .verdict = best.verdict,
				.device = best.device,
				.check = best.check,
				.limit = best.limit,
				.reason = best.reason,
				.room = best.room,
				.margin = best.margin,
				.detail = arena_string(judging->arena, best.detail ?: "") };
}

static struct variant judge_variant(struct judging *judging, const char *server, struct variant variant)
{
	variant.best = place(judging, &variant);
	variant.may_fit = variant.lower_bound && variant.best.verdict == VERDICT_FITS;
	variant.verdict = variant.may_fit ? VERDICT_UNKNOWN : variant.best.verdict;
	/* An installed model's variants all have its name, which does not tell which of them runs. */
	variant.loaded = !server && is_loaded(judging->snapshot, NULL, variant.id);
	return variant;
}

static struct catalog_model judge_model(struct judging *judging, const struct catalog_model *given)
{
	struct catalog_model model = { .alias = given->alias,
				       .server = given->server,
				       .verdict = VERDICT_NO,
				       .loaded = is_loaded(judging->snapshot, given->server, given->alias) };
	size_t kept = 0;

	FOR_EACH (item, given->variants) {
		struct variant variant = judge_variant(judging, given->server, *item);

		model.verdict = better(model.verdict, variant.verdict);
		model.loaded |= variant.loaded;
		*PUSH(judging->arena, model.variants) = variant;
	}
	FOR_EACH (variant, model.variants)
		if (judging->all || variant->loaded || variant->verdict != VERDICT_NO)
			model.variants.at[kept++] = *variant;
	/* One of a loaded model's variants is running, so they cannot all go. */
	if (kept || !model.loaded)
		model.variants.count = kept;
	return model;
}

struct catalog catalog_evaluate(const struct snapshot *snapshot, const struct catalog *catalog,
				const struct fit_request *request, bool all, struct arena *arena)
{
	struct judging judging = { snapshot,
				   { .capacity = true, .device = request->device, .tenant = request->tenant },
				   all,
				   arena };
	struct catalog answer = { .unlisted = catalog->unlisted,
				  .version = known(CATALOG_VERSION),
				  .hidden_variants = known(0),
				  .verdict = catalog->unlisted.count ? VERDICT_UNKNOWN : VERDICT_NO };

	FOR_EACH (given, catalog->models) {
		struct catalog_model model = judge_model(&judging, given);

		answer.verdict = better(answer.verdict, model.verdict);
		answer.hidden_variants.value += (int64_t)(given->variants.count - model.variants.count);
		if (all || model.loaded || model.variants.count)
			*PUSH(arena, answer.models) = model;
	}
	arena_free(&judging.scratch);
	return answer;
}

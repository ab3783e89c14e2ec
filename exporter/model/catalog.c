#include "exporter/model/catalog.h"

#include "collectors/base/text.h"

#include <stdlib.h>

#define IMPLIED_TAG ":latest"

struct loaded {
	const char *stem, *server;
};

struct judging {
	const struct snapshot *snapshot;
	struct fit_request request;
	bool all;
	struct arena *arena, scratch;
	LIST(struct loaded) loaded; /* sorted */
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

static const char *stem_of(struct arena *arena, const char *name)
{
	return ends_with(name, IMPLIED_TAG) ? arena_copy(arena, name, strlen(name) - strlen(IMPLIED_TAG))
					    : name;
}

/* No server stands for any. */
static int by_stem(const void *first, const void *second)
{
	const struct loaded *a = first, *b = second;

	return strcmp(a->stem, b->stem) ?: a->server && b->server ? strcmp(a->server, b->server) : 0;
}

static void list_loaded(struct judging *judging)
{
	FOR_EACH (server, judging->snapshot->servers)
		FOR_EACH (model, server->models)
			*PUSH(judging->arena, judging->loaded) =
				(struct loaded){ stem_of(judging->arena, model->name), server->name };
	SORT(judging->loaded, by_stem);
}

/* With no `server`, on any. */
static bool is_loaded(const struct judging *judging, const char *server, const char *name)
{
	struct loaded wanted = { stem_of(judging->arena, name), server };

	return judging->loaded.count &&
	       bsearch(&wanted, judging->loaded.at, judging->loaded.count, sizeof(wanted), by_stem);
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

	struct target best = fit_best(judging->snapshot, &judging->request, &judging->scratch);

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
	variant.loaded = !server && is_loaded(judging, NULL, variant.id);
	return variant;
}

static struct catalog_model judge_model(struct judging *judging, const struct catalog_model *given)
{
	struct catalog_model model = { .alias = given->alias,
				       .server = given->server,
				       .verdict = VERDICT_NO,
				       .loaded = is_loaded(judging, given->server, given->alias) };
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

	list_loaded(&judging);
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

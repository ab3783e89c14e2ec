/* Which loaded models would make room. */
#include "exporter/model/build.h"
#include "exporter/model/checks.h"
#include "exporter/model/nvidia.h"

struct candidate {
	struct unload unload;
	struct change gives;
};

static int64_t amount(struct reading reading)
{
	return is_known(reading) ? reading.value : 0;
}

static struct change measured(const struct situation *at, const struct model *model)
{
	struct change gives = { .host = amount(model->host_bytes) };

	FOR_EACH (use, model->uses)
		if (at->device && equal(use->device, at->device->address))
			*(use->region == REGION_GTT ? &gives.gtt : &gives.own) += amount(use->bytes);
	return gives;
}

/* A claim does not say which GPU, so it serves only where there is one. */
static struct change claimed(const struct situation *at, const struct model *model)
{
	struct change gives = { .host = amount(model->claimed_host) };

	if (at->device && at->snapshot->devices.count == 1)
		*(at->device->kind == KIND_INTEGRATED ? &gives.gtt : &gives.own) = amount(model->claimed_gpu);
	return gives;
}

static struct candidate candidate_of(const struct situation *at, const struct server *server,
				     const struct model *model)
{
	const struct workload *workload =
		server->workload ? find_workload(at->snapshot, server->workload) : NULL;
	bool by_claim = !is_known(model->gpu_bytes);
	struct change gives = by_claim ? claimed(at, model) : measured(at, model);
	int64_t on_gpu = gives.own + gives.gtt;

	if (workload && at->request->tenant && equal(workload->tenant ?: "", at->request->tenant))
		gives.tenant = by_claim ? on_gpu : amount(model->gpu_bytes);
	gives.processes = on_gpu && is_nvidia(at->device);
	for (size_t i = 0; workload && on_gpu && i < workload->devices.count; i++)
		gives.processes |= equal(workload->devices.at[i].device, at->device->address) &&
				   is_true(workload->devices.at[i].queues);
	return (struct candidate){ { server->name, model->name, known(on_gpu ?: gives.host), by_claim },
				   gives };
}

static int largest_first(const void *a, const void *b)
{
	const struct unload *first = a, *second = b;

	return ORDER(second->bytes.value, first->bytes.value) ?: strcmp(first->model, second->model);
}

static void apply(struct change *freed, const struct change *gives, int sign)
{
	freed->own += sign * gives->own;
	freed->gtt += sign * gives->gtt;
	freed->host += sign * gives->host;
	freed->tenant += sign * gives->tenant;
	freed->processes += sign * gives->processes;
}

/* Unloads all, then keeps each model that it can, largest first. So none that is named could stay. */
void add_unloads(struct situation at, struct arena *arena, struct target *target)
{
	LIST(struct candidate) candidates = { 0 };

	FOR_EACH (server, at.snapshot->servers)
		FOR_EACH (model, server->models)
			if (applies(model->measured)) /* else it is on another machine */
				*PUSH(arena, candidates) = candidate_of(&at, server, model);
	SORT(candidates, largest_first);
	FOR_EACH (candidate, candidates)
		if (at.freed.own + at.freed.gtt + at.freed.host + at.freed.tenant < READING_MAX)
			apply(&at.freed, &candidate->gives, 1);
		else
			return;
	if (judge(&at, NULL).verdict != VERDICT_FITS)
		return;
	FOR_EACH (candidate, candidates) {
		apply(&at.freed, &candidate->gives, -1);
		if (judge(&at, NULL).verdict == VERDICT_FITS)
			continue;
		apply(&at.freed, &candidate->gives, 1);
		*PUSH(arena, target->unload) = candidate->unload;
	}
}

/* What a target must pass. A new check is a function and a row. */
#include "exporter/model/checks.h"

#include "collectors/base/size.h"
#include "exporter/model/build.h"
#include "exporter/model/nvidia.h"

#include <inttypes.h>

static const struct target passed = { .verdict = VERDICT_FITS };

static struct target require(struct reading present, const char *lack)
{
	if (is_unknown(present))
		return (struct target){ .verdict = VERDICT_UNKNOWN, .reason = reason_names[present.reason] };
	return is_true(present) ? passed : (struct target){ .verdict = VERDICT_NO, .detail = lack };
}

/* The figures are those that the verdict rests on: the bound that is nearer to the need. */
static struct target compare(struct range need, struct range room)
{
	bool fits = need.high <= room.low, fails = need.low > room.high;
	struct target result = { .verdict = fits    ? VERDICT_FITS
					    : fails ? VERDICT_NO
						    : VERDICT_UNKNOWN,
				 .limit = room.limit };

	if (fits || fails) {
		result.need = known(fits ? need.high : need.low);
		result.room = known(fits ? room.low : room.high);
		result.margin = known(result.room.value - result.need.value);
		result.bounded = room.low < room.high;
		return result;
	}
	result.need = need.low < need.high ? unknown(need.reason) : known(need.low);
	result.room = room.low < room.high ? unknown(room.reason) : known(room.low);
	result.margin = is_unknown(result.need) ? result.need : result.room;
	result.reason = reason_names[result.margin.reason];
	result.limit = is_known(result.room) ? room.limit : NULL;
	return result;
}

static struct range size_needed(const struct situation *at)
{
	return range_of(required(at->request->size), 0, NULL);
}

/* A probe that found the device proves a driver, wherever its manifest is. */
static struct reading has_vulkan(const struct device *device)
{
	FOR_EACH (heap, device->heaps)
		if (is_measured(heap))
			return known(1);
	return required(device->has_icd);
}

static struct target check_backend(const struct situation *at)
{
	const struct device *device = at->device;

	if (!device)
		return passed;
	if (!is_known(device->state))
		return require(device->state.reason == REASON_NO_DRIVER ? known(0) : required(device->state),
			       "no kernel driver is bound to it");
	if (at->backend == BACKEND_VULKAN)
		return require(has_vulkan(device), "no Vulkan driver (ICD) is installed for it");
	if (at->backend == BACKEND_CUDA)
		return require(known(is_nvidia(device)), "CUDA needs the nvidia driver");
	return is_amdgpu(device) ? require(required(device->has_kfd), "KFD does not list it")
				 : require(known(0), "ROCm needs the amdgpu driver");
}

static struct target check_memory(const struct situation *at)
{
	if (at->device)
		return compare(size_needed(at), gpu_room(at));
	return compare(range_add(size_needed(at), range_of(at->request->host_size, 0, NULL)), cpu_room(at));
}

static struct target check_host_ram(const struct situation *at)
{
	return at->device ? compare(range_of(at->request->host_size, 0, NULL), cpu_room(at)) : passed;
}

static struct target check_sharers(const struct situation *at)
{
	if (!at->device || !applies(at->device->max_sharers))
		return passed;

	struct reading others = at->request->capacity ? INAPPLICABLE : at->device->compute_processes;
	struct range left = range_less(
		range_of(at->device->max_sharers, 0, NULL),
		range_less(range_of(others, 0, NULL), range_of(known(at->freed.processes), 0, NULL)));
	struct target result = compare(range_of(known(1), 0, NULL), left);

	return (struct target){ .verdict = result.verdict, .reason = result.reason };
}

/* A quota is on GPU memory, so the CPU is free of it. */
static struct target check_quota(const struct situation *at)
{
	const struct tenant *tenant =
		at->request->tenant ? find_tenant(at->snapshot, at->request->tenant) : NULL;

	if (at->request->tenant && !tenant)
		return require(unknown(REASON_ABSENT), NULL);
	if (!tenant || !at->device || !applies(tenant->quota))
		return passed;

	struct range used =
		range_less(range_of(at->request->capacity ? known(0) : required(tenant->used), 0, NULL),
			   range_of(known(at->freed.tenant), 0, NULL));

	return compare(size_needed(at), range_less(range_of(tenant->quota, 0, "quota"), used));
}

static const struct check {
	const char *name;
	struct target (*run)(const struct situation *at);
	const char *subject; /* of "... is unknown" */
} checks[] = {
	{ "backend", check_backend, "whether the backend is usable" },
	{ "memory", check_memory, "the room" },
	{ "host_ram", check_host_ram, "the host RAM beside it" },
	{ "sharers", check_sharers, "the number of compute processes" },
	{ "quota", check_quota, "the tenant's use" },
};

static const char *explain(const struct situation *at, const struct check *check, const struct target *result,
			   struct arena *arena)
{
	if (result->verdict == VERDICT_UNKNOWN)
		return arena_printf(arena, "%s is unknown (%s)",
				    is_unknown(result->need) ? "the need" : check->subject, result->reason);
	if (check->run == check_sharers)
		return arena_printf(arena, "no room for one more compute process: max_sharers is %" PRId64,
				    at->device->max_sharers.value);
	if (!is_known(result->margin))
		return result->detail;

	bool fits = result->verdict == VERDICT_FITS;

	return arena_printf(arena, "%s %s: %s needed, %s%s %s under %s",
			    size_format(arena, fits ? result->margin.value : -result->margin.value),
			    fits ? "to spare" : "short", size_format(arena, result->need.value),
			    !result->bounded ? ""
			    : fits	     ? "at least "
					     : "at most ",
			    size_format(arena, result->room.value), at->request->capacity ? "in all" : "left",
			    result->limit ?: "no limit");
}

struct target judge(const struct situation *at, struct arena *arena)
{
	const struct check *decider = checks;
	struct target worst = passed;

	for (const struct check *check = checks;
	     check < checks + COUNT(checks) && worst.verdict != VERDICT_NO; check++) {
		struct target result = check->run(at);

		if (result.verdict > worst.verdict ||
		    (check->run == check_memory && worst.verdict == VERDICT_FITS)) {
			worst = result;
			decider = check;
		}
	}
	worst.check = decider->name;
	if (arena)
		worst.detail = explain(at, decider, &worst, arena);
	return worst;
}

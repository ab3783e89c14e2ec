#include "exporter/model/room.h"

#include "exporter/model/build.h"

#define ENDLESS (4 * READING_MAX) /* more than any need, and small enough to add */

static int64_t bounded(int64_t value)
{
	return value < 0 ? 0 : value < ENDLESS ? value : ENDLESS;
}

static struct range exactly(int64_t value)
{
	return (struct range){ value, value, REASON_NONE };
}

struct range range_of(struct reading reading, int64_t otherwise, const char *limit)
{
	int64_t value = bounded(is_known(reading) ? reading.value : otherwise);

	return is_unknown(reading) ? (struct range){ 0, ENDLESS, reading.reason, limit }
				   : (struct range){ value, value, REASON_NONE, limit };
}

static struct range between(int64_t low, int64_t high, struct range a, struct range b, const char *limit)
{
	return (struct range){ bounded(low), bounded(high), a.low < a.high ? a.reason : b.reason, limit };
}

struct range range_add(struct range a, struct range b)
{
	return between(a.low + b.low, a.high + b.high, a, b, a.limit);
}

struct range range_less(struct range a, struct range b)
{
	return between(a.low - b.high, a.high - b.low, a, b, a.limit);
}

/* A tie goes to the first. */
static struct range least(struct range a, struct range b)
{
	return between(b.low < a.low ? b.low : a.low, b.high < a.high ? b.high : a.high,
		       b.low < a.low ? b : a, b.low < a.low ? a : b, b.high < a.high ? b.limit : a.limit);
}

/* One or the other, and `reason` is why we cannot tell which. */
static struct range either(struct range a, struct range b, enum reason reason)
{
	return (struct range){ a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high, reason,
			       a.high > b.high ? a.limit : b.limit };
}

/* What is left of a size. What is unloaded cannot bring more than the whole. */
static struct range left_of(const struct situation *at, struct reading size, struct reading left,
			    int64_t freed, const char *limit)
{
	struct range whole = range_of(size, ENDLESS, limit);

	if (at->request->capacity)
		return whole;
	whole.low = whole.high;
	return least(range_add(range_of(left, ENDLESS, limit), exactly(freed)), whole);
}

/* The kernel hides the pool from most users. It then lies somewhere in the ledger's `other`. */
static struct range pool(const struct host *host)
{
	struct range range = range_of(host->ttm_pool, 0, NULL);

	FOR_EACH (entry, host->ledger)
		if (is_unknown(host->ttm_pool) && entry->part == PART_OTHER && is_known(entry->bytes))
			range.high = entry->bytes.value;
	return range;
}

struct range cpu_room(const struct situation *at)
{
	const struct host *host = &at->snapshot->host;
	struct range whole = range_of(required(host->memory_size), 0, limit_names[LIMIT_HOST_RAM]);
	struct range available = range_of(required(host->memory_available), 0, whole.limit);

	if (at->request->capacity)
		return whole;
	whole.low = whole.high;
	return least(range_add(range_add(available, pool(host)), exactly(at->freed.host)), whole);
}

struct range host_room(const struct situation *at)
{
	struct range cma =
		range_of(at->request->capacity ? INAPPLICABLE : at->snapshot->host.cma_free, 0, NULL);

	return range_less(range_less(cpu_room(at), cma), range_of(at->request->host_size, 0, NULL));
}

struct range own_room(const struct situation *at)
{
	FOR_EACH (region, at->device->regions)
		if (region->region != REGION_GTT)
			return left_of(at, required(region->size), required(region->headroom), at->freed.own,
				       region_names[region->region]);
	return exactly(0);
}

static struct range gtt_size_room(const struct situation *at)
{
	const struct device_region *gtt = find_region(at->device, REGION_GTT);
	const char *limit = limit_names[LIMIT_GTT_SIZE];

	if (is_amdgpu(at->device))
		return left_of(at, required(gtt->size), required(limit_headroom(at->device, LIMIT_GTT_SIZE)),
			       at->freed.gtt, limit);
	/* With no limit listed, the driver may have one that we cannot see. */
	return range_of(at->device->limits.count ? INAPPLICABLE : unknown(REASON_UNSUPPORTED), ENDLESS,
			limit);
}

/* A ceiling that ROCm alone obeys. We cannot tell ROCm's part of `used`, so all of it counts. */
static struct range under(const struct situation *at, struct reading ceiling, struct reading used,
			  const char *limit)
{
	return left_of(at, ceiling, applies(ceiling) ? reading_less(ceiling, required(used)) : ceiling,
		       at->freed.gtt, limit);
}

static struct range rocm_gtt_room(const struct situation *at, struct reading loaded_limit)
{
	const struct host *host = &at->snapshot->host;
	struct reading used = find_region(at->device, REGION_GTT)->used;
	const char *ttm = limit_names[LIMIT_TTM];
	struct range room = gtt_size_room(at);

	room = least(room,
		     left_of(at, host->ttm_limit, limit_headroom(at->device, LIMIT_TTM), at->freed.gtt, ttm));
	room = least(room, under(at, loaded_limit, used, ttm));
	room = least(room, host_room(at));
	return least(room, under(at, host->rocm_limit, reading_add(required(used), at->device->userptr_used),
				 "rocm_limit"));
}

/* ROCm takes from the carve-out or from GTT, never both. The size of its pool shows which. */
static struct range rocm_room(const struct situation *at)
{
	struct reading carveout = find_region(at->device, REGION_CARVEOUT)->size;
	struct reading pool_size = required(at->device->rocm_pool);

	if (!is_known(pool_size) || !is_known(carveout))
		return either(own_room(at), rocm_gtt_room(at, pool_size),
			      is_known(pool_size) ? required(carveout).reason : pool_size.reason);
	return exceeds(pool_size, carveout) ? rocm_gtt_room(at, pool_size) : own_room(at);
}

struct range gpu_room(const struct situation *at)
{
	const struct device *device = at->device;
	bool has_vram = applies(find_region(device, REGION_VRAM)->size);

	if (!is_known(device->state))
		return range_of(required(device->state), 0, NULL);
	if (has_vram && (device->kind == KIND_DISCRETE || !applies(find_region(device, REGION_GTT)->size)))
		return own_room(at);

	struct range both = range_add(least(gtt_size_room(at), host_room(at)), own_room(at));

	/* What it calls VRAM is a carve-out if it is an APU. */
	if (has_vram)
		return either(at->backend == BACKEND_ROCM ? exactly(0) : own_room(at), both,
			      REASON_AMBIGUOUS);
	return at->backend == BACKEND_ROCM ? rocm_room(at) : both;
}

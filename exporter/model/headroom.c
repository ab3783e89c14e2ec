/* How much more each region can take, and which limit on GTT binds. */
#include "exporter/model/build.h"
#include "exporter/model/nvidia.h"

/* A device that could not be identified may be one of amdgpu's. */
static struct reading amdgpu_gtt_used(const struct snapshot *snapshot)
{
	struct reading used = known(0);

	FOR_EACH (device, snapshot->devices) {
		if (is_unidentified(device))
			return device->state;
		if (is_amdgpu(device))
			used = reading_add(used, find_region(device, REGION_GTT)->used);
	}
	return used;
}

/* A pool that is hidden is left out, which makes this a lower bound. */
static struct reading host_ram(const struct host *host)
{
	struct reading usable =
		reading_add(host->memory_available, is_known(host->ttm_pool) ? host->ttm_pool : INAPPLICABLE);

	return reading_less(usable, host->cma_free);
}

static void add_limit(struct build *build, struct device *device, enum limit limit, struct reading headroom)
{
	if (applies(headroom))
		*PUSH(build->arena, device->limits) = (struct device_limit){ limit, headroom };
}

static struct reading gtt_headroom(struct build *build, struct device *device,
				   const struct device_region *gtt, struct reading ttm_room)
{
	struct reading least = INAPPLICABLE;

	if (is_amdgpu(device)) {
		add_limit(build, device, LIMIT_GTT_SIZE, reading_less(gtt->size, gtt->used));
		add_limit(build, device, LIMIT_TTM, ttm_room);
	} else if (origin_of(build, device)->identity->on_pci && !equal(device->driver, "i915") &&
		   !equal(device->driver, "xe")) {
		return unknown(REASON_UNSUPPORTED); /* it may have a ceiling that we cannot see */
	}
	add_limit(build, device, LIMIT_HOST_RAM, host_ram(&build->snapshot->host));
	FOR_EACH (limit, device->limits)
		least = reading_min(least, limit->headroom);
	FOR_EACH (limit, device->limits)
		if (device->binding == LIMIT_NONE && is_known(least) && is_known(limit->headroom) &&
		    limit->headroom.value == least.value)
			device->binding = limit->limit;
	return least;
}

void build_headroom(struct build *build)
{
	struct reading ttm_room =
		reading_less(build->snapshot->host.ttm_limit, amdgpu_gtt_used(build->snapshot));

	FOR_EACH (device, build->snapshot->devices) {
		FOR_EACH (region, device->regions) {
			if (region->region == REGION_GTT)
				region->headroom = gtt_headroom(build, device, region, ttm_room);
			else if (is_nvidia(device) && !nvml_is_off(build)) /* what it reserves is no room */
				region->headroom = nvml_gpu_of(build, device).free;
			else if (region->region == REGION_VRAM && is_true(device->suspended))
				region->headroom = unknown(REASON_SUSPENDED); /* it has evicted what its
										 holders will bring back */
			else
				region->headroom = reading_less(region->size, region->used);
		}
	}
}

#include "exporter/model/build.h"

#define GTT_FOLLOWS_TTM 6012 /* from this kernel on, for certain. 6.1 sizes GTT by itself */

/* debugfs tells root. Since Linux 7.1 meminfo tells anyone, but has been seen to say more than there is. */
static struct reading ttm_pool(const struct registry *registry)
{
	const struct meminfo *meminfo = &registry->meminfo;
	struct reading pool = reading_at_most(registry->ttm_pool, meminfo->total);

	if (is_known(pool) || pool.reason == REASON_DISABLED || !is_known(meminfo->gpu_reclaim))
		return pool;
	return reading_at_most(meminfo->gpu_reclaim, reading_less(meminfo->total, meminfo->free));
}

static bool uses_ttm(const struct build *build)
{
	FOR_EACH (device, build->snapshot->devices)
		if (is_amdgpu(device) || equal(device->driver, "xe"))
			return true;
	return applies(build->registry->ttm_limit.bytes);
}

/* No file has it. From amdgpu_amdkfd_gpuvm_init_mem_limits(), which halves what a small machine has. */
static struct reading rocm_limit(const struct build *build)
{
	const struct host_setup *setup = &build->registry->setup;
	struct reading total = build->registry->meminfo.total;
	const int64_t reserved = 1536 * MIB;
	bool amdgpu = false;

	FOR_EACH (device, build->snapshot->devices)
		amdgpu |= is_amdgpu(device);
	if (!amdgpu || setup->rocm_unlimited)
		return INAPPLICABLE;
	if (!is_known(setup->state) || !is_known(total))
		return is_known(total) ? setup->state : total;

	int64_t most = total.value - total.value / 64;

	return known(most < 2 * reserved ? most / 2 : most - reserved);
}

const struct boot_parameter *find_parameter(const struct build *build, const char *module, const char *name)
{
	FOR_EACH (parameter, build->registry->setup.parameters)
		if (equal(parameter->module, module) && equal(parameter->name, name))
			return parameter;
	return NULL;
}

static struct reading gtt_follows_ttm(const struct build *build)
{
	struct reading kernel = build->registry->setup.kernel;

	if (find_parameter(build, "amdgpu", "gttsize"))
		return known(0);
	return is_known(kernel) ? known(kernel.value >= GTT_FOLLOWS_TTM) : INAPPLICABLE;
}

void build_host(struct build *build)
{
	const struct registry *registry = build->registry;
	const struct meminfo *meminfo = &registry->meminfo;
	struct reading pool = ttm_pool(registry);

	build->snapshot->host = (struct host){
		.memory_size = meminfo->total,
		.memory_available = reading_at_most(meminfo->available, meminfo->total),
		.cma_free = reading_at_most(meminfo->cma_free, meminfo->total),
		.swap_size = meminfo->swap_total,
		.swap_used = reading_less(meminfo->swap_total,
					  reading_at_most(meminfo->swap_free, meminfo->swap_total)),
		.oom_kills = registry->oom_kills,
		.stalled_us = registry->stalled_us,
		.ttm_limit = registry->ttm_limit.bytes,
		.ttm_module = !applies(registry->ttm_limit.bytes) ? NULL
			      : registry->ttm_limit.dkms	  ? "amdttm"
								  : "ttm",
		.gtt_follows_ttm = uses_ttm(build) ? gtt_follows_ttm(build) : INAPPLICABLE,
		.rocm_limit = rocm_limit(build),
		.ttm_pool = is_known(pool) || uses_ttm(build) ? pool : INAPPLICABLE,
	};
}

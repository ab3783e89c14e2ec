/* What the holders account for, what nobody holds, and where the host's RAM has gone. */
#include "exporter/model/build.h"
#include "exporter/model/nvidia.h"

static struct reading attributed(const struct build *build, const struct uses *all,
				 const struct device *device, const struct device_region *region)
{
	struct nvml_gpu gpu = is_nvidia(device) ? nvml_gpu_of(build, device) : (struct nvml_gpu){ 0 };
	struct reading sum = known(0);

	if (is_unknown(gpu.listed))
		return gpu.listed;
	if (!is_known(build->registry->sweep.state))
		return build->registry->sweep.state;
	/* NVML may know of a process that the sweep has not found yet, whose memory is no leak. */
	FOR_EACH (use, gpu.uses)
		sum = reading_add(sum, use->bytes);
	FOR_EACH (use, *all)
		if (use->device == device->address && use->region == region->region && !is_nvidia(device))
			sum = use->bytes;
	/* Old kernels do not say what is shared, and the counter is read a moment apart. */
	return exceeds(sum, region->used) ? region->used : sum;
}

void build_attribution(struct build *build)
{
	const struct sweep *sweep = &build->registry->sweep;
	struct uses all = { 0 };

	build->snapshot->sight = (struct sight){
		.complete = sweep->state,
		.blindness = is_known(sweep->ran) ? sweep->blindness : BLIND_NOT,
		.hidden_processes = sweep->hidden ? known(sweep->hidden) : INAPPLICABLE,
	};
	for (size_t i = 0; i < sweep->processes.count; i++)
		uses_add(build->arena, &all, &build->holders[i].clients);
	FOR_EACH (device, build->snapshot->devices) {
		FOR_EACH (region, device->regions) {
			region->attributed = attributed(build, &all, device, region);
			region->unattributed = reading_less(region->used, region->attributed);
			if (is_true(device->suspended) && device->kind == KIND_DISCRETE &&
			    is_known(region->used))
				region->unattributed = unknown(REASON_SUSPENDED);
		}
	}
}

/* The GTT of all devices, or of those that keep it in shmem. */
static struct reading gtt_in_use(const struct build *build, bool only_shmem)
{
	struct reading sum = all_listed(build->snapshot) ? known(0) : build->snapshot->devices_state;

	FOR_EACH (device, build->snapshot->devices) {
		const struct device_region *gtt = find_region(device, REGION_GTT);

		if (is_unidentified(device))
			return device->state;
		if (!only_shmem || keeps_shmem(build, device))
			sum = reading_add(sum, gtt->used.reason == REASON_UNSUPPORTED ? gtt->attributed
										      : gtt->used);
	}
	return sum;
}

void build_ledger(struct build *build)
{
	const struct meminfo *meminfo = &build->registry->meminfo;
	struct host *host = &build->snapshot->host;
	struct reading left = host->memory_size;
	const struct reading parts[PART_OTHER] = {
		[PART_AVAILABLE] = host->memory_available,
		[PART_GPU] = gtt_in_use(build, false),
		[PART_GPU_POOL] = host->ttm_pool,
		[PART_ANON] = meminfo->anon,
		[PART_SHMEM] = reading_less(meminfo->shmem, gtt_in_use(build, true)),
	};

	/* The kernel's figures overlap a little (lazily freed pages are both available and anonymous). */
	for (enum ledger_part part = 0; part < PART_OTHER; part++) {
		struct reading bytes = exceeds(parts[part], left) ? left : parts[part];

		*PUSH(build->arena, host->ledger) = (struct ledger_entry){ part, bytes };
		if (is_known(bytes))
			left = reading_less(left, bytes);
	}
	*PUSH(build->arena, host->ledger) = (struct ledger_entry){ PART_OTHER, left };
}

/* ROCm's compute queues and the hardware slots that they share. */
#include "exporter/model/build.h"
#include "exporter/model/nvidia.h"

/* The graphics core as major * 100 + minor. A target's first two parts are close enough for what follows. */
static struct reading generation(const struct origin *origin)
{
	if (origin->identity->gc_major)
		return known(origin->identity->gc_major * 100 + origin->identity->gc_minor);
	return is_true(origin->node->target) ? known(origin->node->target.value / 100)
					     : unknown(REASON_UNSUPPORTED);
}

/* No file has it. From gfx_v9_0.c to gfx_v12_0.c. */
static struct reading pipes(struct reading core)
{
	if (!is_known(core))
		return core;
	if (core.value >= 900 && core.value < 1200)
		return known(4);
	return core.value == 1200 ? known(2) : unknown(REASON_UNSUPPORTED);
}

static void count_queues(const struct kfd_processes *processes, struct reading gpu_id, struct device *device)
{
	struct reading zero = known(0);

	if (!is_known(processes->state))
		zero = required(processes->state);
	else if (processes->uses.count && !is_known(gpu_id))
		zero = gpu_id;
	device->queues = device->compute_processes = zero;
	FOR_EACH (use, processes->uses) {
		if (is_known(zero) && use->gpu_id == gpu_id.value && use->queues) {
			device->queues.value += use->queues;
			device->compute_processes.value++;
		}
	}
}

/* gfx12 has four slots, and a third process makes all of them slow. */
static struct reading max_sharers(const struct registry *registry, const struct device *device,
				  const struct origin *origin)
{
	if (applies(registry->policy.max_sharers))
		return registry->policy.max_sharers;
	return origin->identity->gc_major == 12 || after(device->arch, "gfx12") ? known(2) : INAPPLICABLE;
}

void build_queues(struct build *build)
{
	const struct registry *registry = build->registry;

	FOR_EACH (device, build->snapshot->devices) {
		const struct origin *origin = origin_of(build, device);

		device->max_sharers = max_sharers(registry, device, origin);
		if (is_nvidia(device) && (!nvml_is_off(build) || applies(device->max_sharers)))
			device->compute_processes = nvml_gpu_of(build, device).computing;
		if (!is_amdgpu(device))
			continue;
		device->userptr_used = origin->card->userptr_used;
		device->has_kfd = !origin->node && is_unknown(registry->kfd_topology.state)
					  ? registry->kfd_topology.state
					  : known(origin->node != NULL);
		if (!origin->node) {
			/* Where KFD is missing, or lists every node but this one, there are no queues to tell
			 * of. */
			if (is_unknown(registry->kfd_topology.state))
				device->queue_slots = device->queue_pipes = device->queues =
					device->compute_processes = device->compute_units =
						device->wgp_compute_units = registry->kfd_topology.state;
			continue;
		}

		struct reading core = generation(origin);

		device->rocm_pool = origin->node->pool_bytes;
		device->queue_slots = origin->node->slots;
		device->queue_pipes = pipes(core);
		device->compute_units = origin->node->compute_units;
		if (!is_known(core) || core.value >= 1000)
			device->wgp_compute_units = is_known(core) ? known(2) : core;
		count_queues(&registry->kfd_processes, origin->node->gpu_id, device);
	}
}

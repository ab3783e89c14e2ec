#include "exporter/model/nvidia.h"

struct nvml_gpu nvml_gpu_of(const struct build *build, const struct device *device)
{
	const struct nvml_gpus *gpus = &build->registry->nvml.gpus;
	const struct sweep *sweep = &build->registry->sweep;

	FOR_EACH (told, gpus->list) {
		if (!equal(told->address, device->address))
			continue;

		struct nvml_gpu gpu = *told;

		/* Its PIDs are not ours, and it may leave out the processes that we cannot see. */
		if (is_known(sweep->ran) && sweep->blindness == BLIND_PID_NAMESPACE) {
			gpu.uses.count = 0;
			if (is_known(gpu.computing))
				gpu.computing = gpu.listed = unknown(REASON_INCOMPLETE);
		}
		return gpu;
	}
	if (nvml_is_off(build))
		return nvml_gpu_unknown(REASON_UNSUPPORTED);
	return nvml_gpu_unknown(is_known(gpus->state) ? REASON_NO_DEVICE : gpus->state.reason);
}

bool may_be_node_of(const struct build *build, const struct client_record *client,
		    const struct device *device)
{
	int minor = numbered(client->node, "nvidia");

	if (minor < 0 || !is_nvidia(device))
		return false;
	FOR_EACH (node, build->registry->nvml.nodes.list)
		if (node->minor == minor)
			return equal(node->address, device->address);
	FOR_EACH (node, build->registry->nvml.nodes.list)
		if (equal(node->address, device->address))
			return false;
	return true;
}

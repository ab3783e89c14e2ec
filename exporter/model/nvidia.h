/* NVIDIA's GPUs, whose figures come from NVML and not from the kernel's files. */
#pragma once

#include "exporter/model/build.h"

static inline bool is_nvidia(const struct device *device)
{
	return equal(device->driver ?: "", "nvidia");
}

static inline bool nvml_is_off(const struct build *build)
{
	struct reading state = build->registry->nvml.gpus.state;

	return !applies(state) || state.reason == REASON_DISABLED;
}

/* What NVML told of the device, or why it did not. */
struct nvml_gpu nvml_gpu_of(const struct build *build, const struct device *device);

/* Whether the client is a /dev/nvidiaN that is, or may be, this device's. */
bool may_be_node_of(const struct build *build, const struct client_record *client,
		    const struct device *device);

/* Calls into NVIDIA's library, which is loaded at run time. Any of them may hang. */
#pragma once

#include "collectors/base/nvml_records.h"

/* Starts zeroed. */
struct nvml_library {
	void *handle;
	bool started;
};

/* Loads and starts it, unless that is done. */
enum reason nvml_start(struct nvml_library *library);

/* Lets go of the GPUs. */
void nvml_stop(struct nvml_library *library);

/* `address` is as sysfs has it, and is left for the caller to fill in. */
struct nvml_gpu nvml_ask(const struct nvml_library *library, struct arena *arena, const char *address);

/* What NVIDIA's library and driver tell. */
#pragma once

#include "collectors/base/records.h"

#define NVIDIA_GPUS_MAX 64

/* What one process has on one GPU. */
struct nvml_use {
	int pid; /* in the host's namespace */
	struct reading bytes;
};

struct nvml_gpu {
	char address[ADDRESS_BYTES];
	struct reading size, used, free;
	struct reading computing;   /* how many processes */
	struct reading listed;	    /* unknown if `uses` may lack some */
	LIST(struct nvml_use) uses; /* by PID, each once */
};

struct nvml_gpus {
	struct reading state; /* if unknown, the list is empty */
	struct reading fault; /* the first thing that an awake GPU did not tell */
	LIST(struct nvml_gpu) list;
};

/* The N of a GPU's /dev/nvidiaN. */
struct nvidia_node {
	char address[ADDRESS_BYTES];
	int minor;
};

struct nvidia_nodes {
	struct reading state;
	LIST(struct nvidia_node) list; /* as far as they are known */
};

struct nvml {
	struct nvml_gpus gpus;
	struct nvidia_nodes nodes; /* from procfs, so also while the library is off */
};

/* For a GPU that could not be asked. */
static inline struct nvml_gpu nvml_gpu_unknown(enum reason reason)
{
	struct reading why = unknown(reason);

	return (struct nvml_gpu){ .size = why, .used = why, .free = why, .computing = why, .listed = why };
}

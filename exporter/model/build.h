/* The steps of model_build(), in the order in which they run. Each may use what the earlier ones made. */
#pragma once

#include "collectors/base/text.h"
#include "exporter/model/snapshot.h"

/* What a device was made from. */
struct origin {
	const struct card *card; /* all empty for a GPU that has no card */
	const struct identity *identity;
	const struct kfd_node *node; /* NULL if KFD does not list it */
	const char *address;
	int render_minor; /* -1 if it has no render node */
};

/* What one of the sweep's processes holds. A client that several share is in one of them only. */
struct holder {
	const struct process_record *process;
	struct uses clients; /* one for each client and region, not yet summed */
	const char *workload;
	const struct holder *starter;	     /* the server that started it, if the sweep has that */
	const struct server_config *head_of; /* the last polled server that it may be; NULL if none */
	size_t models;			     /* how many were tied to it */
	LIST(const struct kfd_use *) kfd;
};

struct build {
	const struct registry *registry;
	struct arena *arena;
	struct snapshot *snapshot;
	bool worded;		     /* findings get their sentences */
	LIST(struct origin) origins; /* one for each device, in the same order */
	LIST(const char *) strays;   /* addresses that are no listed GPU's */
	struct holder *holders;	     /* one for each of the sweep's processes, in the same order */
};

void build_devices(struct build *build);
void build_host(struct build *build);
void build_headroom(struct build *build);
void build_heaps(struct build *build);
void build_queues(struct build *build);
void build_sensors(struct build *build);
void build_holders(struct build *build);
void build_attribution(struct build *build);
void build_ledger(struct build *build);
void build_workloads(struct build *build);
void build_servers(struct build *build);
void build_tenants(struct build *build);
void build_findings(struct build *build);
void fold_workloads(struct build *build);

/* Ties a server to its workload, and its models to their processes. */
void tie_server(struct build *build, const struct polled_server *polled, struct server *server);

/* After the last of those. A process that holds several models says nothing of any one of them. */
void count_models_once(struct build *build);

/* Whether one of them serves the device's driver. */
struct reading icd_installed(const struct icds *icds, const struct device *device);

/* NULL if the kernel's command line does not have it. */
const struct boot_parameter *find_parameter(const struct build *build, const char *module, const char *name);

/* NULL if no listed GPU has that address. */
const struct device *device_at(const struct build *build, const char *address);

/* The build's one copy of an address from outside. Within a build, addresses are compared as pointers. */
const char *unique_address(struct build *build, const char *text);

/* NULL if the sweep has no record of it. */
struct holder *find_holder(const struct build *build, int pid);

/* Adds to the entry for the same device and region. */
void uses_add(struct arena *arena, struct uses *sum, const struct uses *more);
struct reading uses_total(const struct uses *uses);

/* The GTT among them, with or without what is shmem. */
struct reading uses_gtt(const struct uses *uses, bool with_shmem);

static inline const struct origin *origin_of(const struct build *build, const struct device *device)
{
	return &build->origins.at[device - build->snapshot->devices.at];
}

/* It may be any GPU. One with no driver is known to do nothing. */
static inline bool is_unidentified(const struct device *device)
{
	return is_unknown(device->state) && device->state.reason != REASON_NO_DRIVER;
}

/* Every GPU is in the list, even if there is none. */
static inline bool all_listed(const struct snapshot *snapshot)
{
	return is_known(snapshot->devices_state) || snapshot->devices_state.reason == REASON_NO_DEVICE;
}

/* By a probe, and not derived from the counters. */
static inline bool is_measured(const struct heap *heap)
{
	return equal(heap->source ?: "", "vulkaninfo");
}

/* A partition of an Instinct GPU counts too. */
static inline bool is_amdgpu(const struct device *device)
{
	return after(device->driver ?: "", "amdgpu");
}

/* i915 and the drivers of ARM GPUs keep their buffers in shmem. */
static inline bool keeps_shmem(const struct build *build, const struct device *device)
{
	return equal(device->driver, "i915") ||
	       (!origin_of(build, device)->identity->on_pci && !is_amdgpu(device));
}

/* One of amdgpu's counters, which the collector cannot know to be due. */
static inline struct reading required(struct reading reading)
{
	return applies(reading) ? reading : unknown(REASON_ABSENT);
}

/*
 * What the model makes of one registry, and all that a view or a decision may look at.
 * What view/fields.c names survives a trip through JSON; the rest serves only while the model is built.
 *
 * Text is valid UTF-8 and may hold tabs and newlines; NULL and "" both mean that there is none.
 */
#pragma once

#include "collectors/base/registry.h"

#define SNAPSHOT_VERSION 1

enum region { REGION_GTT, REGION_CARVEOUT, REGION_VRAM, REGION_COUNT };
enum limit { LIMIT_GTT_SIZE, LIMIT_TTM, LIMIT_HOST_RAM, LIMIT_NONE };
enum ledger_part { PART_AVAILABLE, PART_GPU, PART_GPU_POOL, PART_ANON, PART_SHMEM, PART_OTHER, PART_COUNT };
enum collector_state { STATE_AVAILABLE, STATE_DEGRADED, STATE_UNAVAILABLE };

enum level { FINDING_CRITICAL, FINDING_WARNING, FINDING_INFO };

/* The public names of each enum's values. Each list ends in NULL. */
extern const char *const region_names[], *const limit_names[], *const kind_names[], *const state_names[];
extern const char *const part_names[], *const workload_kind_names[], *const blindness_names[];
extern const char *const level_names[];

struct device_region {
	enum region region;
	struct reading used, size, headroom, attributed, unattributed;
};

struct device_limit {
	enum limit limit;
	struct reading headroom;
};

struct heap {
	const char *icd, *index, *source;
	bool local;
	struct reading size, budget;
};

/* One sensor of a kind. One with no name stands for all of them, and tells why there are none. */
struct gauge {
	const char *name;
	struct reading value;
};

struct gauges {
	struct gauge *at;
	size_t count;
};

struct device {
	const char *address, *card, *render_node, *driver, *pci_id, *name, *arch;
	enum device_kind kind;
	struct reading state; /* if unknown, it has no regions */
	struct reading suspended;
	LIST(struct device_region) regions;
	LIST(struct device_limit) limits;
	enum limit binding; /* on GTT; LIMIT_NONE if its headroom is not known */
	struct reading heaps_state;
	LIST(struct heap) heaps;
	struct reading queue_slots, queue_pipes, queues, compute_processes, compute_units, wgp_compute_units;
	struct reading max_sharers;
	struct reading has_icd, has_kfd;
	struct reading rocm_pool; /* its size when the driver loaded: the carve-out's, or the TTM limit */
	struct reading userptr_used;
	struct reading busy_percent, microwatts;
	struct gauges temperatures; /* in thousandths of a degree Celsius */
	struct gauges clocks;	    /* in hertz */
	struct gauges throttled, throttle_ticks;
};

struct ledger_entry {
	enum ledger_part part;
	struct reading bytes;
};

struct host {
	struct reading memory_size, memory_available, cma_free, swap_size, swap_used;
	struct reading oom_kills, stalled_us, ttm_limit, ttm_pool;
	const char *ttm_module;		/* the one whose limit counts: ttm or amdttm */
	struct reading gtt_follows_ttm; /* 0 if the kernel or its command line gives GTT a size of its own */
	struct reading rocm_limit;	/* on all of ROCm's host RAM; does not apply if it is switched off */
	LIST(struct ledger_entry) ledger; /* each part, in order */
};

/* What some processes hold in one region of one GPU or NPU. */
struct use {
	const char *device;
	enum region region;
	struct reading bytes;
	int64_t shared; /* while it is being summed: the part that is counted once for all of them */
	bool in_shmem;
};

struct uses {
	struct use *at;
	size_t count;
};

struct workload_device {
	const char *device;
	struct reading queues, dmem_used, dmem_limit;
};

struct workload {
	const char *name, *namespace, *pod, *container, *tenant;
	enum workload_kind kind; /* `other`, which sums the smallest, is of kind process */
	LIST(int) pids;
	struct uses uses;
	struct reading gpu_bytes; /* over all devices and regions */
	struct reading cgroup_bytes, cgroup_limit, footprint, releasable;
	LIST(struct workload_device) devices;
	bool unnamed; /* its own name could not be read, so it goes by another */
};

struct tenant {
	const char *name;
	struct reading used, quota;
};

/* No two have the same check, level, device and subject. */
struct finding {
	const char *check, *device, *subject;
	enum level level;
	const char *evidence, *remedy;
};

/* How much the search for holders saw. */
struct sight {
	struct reading complete; /* unknown if some holder may be missing */
	enum blindness blindness;
	struct reading hidden_processes;
};

struct model {
	const char *name, *family, *quantization;
	struct reading context_tokens, expires_at; /* in seconds since 1970; none if kept for ever */
	struct reading claimed, claimed_gpu, claimed_host;
	struct reading measured; /* unknown if its process was not found; does not apply on another machine */
	LIST(int) pids;
	struct uses uses;
	struct reading gpu_bytes, host_bytes, swapped;
};

struct server {
	const char *name, *kind, *version, *workload;
	const char *url;    /* never in JSON, so NULL in a saved snapshot */
	const char *origin; /* configured, or where it was discovered: service or shell */
	struct reading up, model_count;
	bool guessed; /* neither its port nor its workload shows which process it is */
	LIST(struct model) models;
};

/* A server that runs here and that nothing asks. */
struct unasked {
	const char *kind, *workload;
	const char *why, *remedy;
};

struct collector_health {
	const char *name;
	enum collector_state state;
	const char *reason; /* of the first value that it could not read */
	struct reading took_us;
};

struct snapshot {
	struct reading version, taken_at; /* in seconds since 1970 */
	const char *program_version;
	const char *replay_of;	      /* what a replayed machine says of itself */
	struct reading devices_state; /* unknown with no GPU, or if they could not be listed */
	LIST(struct device) devices;
	struct host host;
	struct reading vulkan_probed_at;
	struct sight sight;
	LIST(struct workload) workloads; /* largest first */
	LIST(struct tenant) tenants;
	LIST(struct server) servers;
	LIST(struct unasked) unasked;
	LIST(struct finding) findings; /* worst first */
	LIST(struct collector_health) collectors;
};

const struct workload *find_workload(const struct snapshot *snapshot, const char *name);
const struct tenant *find_tenant(const struct snapshot *snapshot, const char *name);
const struct device *find_device(const struct snapshot *snapshot, const char *address);

/* Never NULL: a region that the device lacks has readings that do not apply. */
const struct device_region *find_region(const struct device *device, enum region region);
struct reading limit_headroom(const struct device *device, enum limit limit);

/*
 * Everything that one scrape read, as the sources gave it. Each source fills one member.
 *
 * A source's result starts with its readings. If the source is off or stuck, those carry the reason
 * and the rest is empty, so a list's first reading says whether the list is complete.
 */
#pragma once

#include "collectors/base/nvml_records.h"
#include "collectors/base/records.h"
#include "collectors/base/sensor_records.h"

enum device_kind { KIND_UNKNOWN, KIND_INTEGRATED, KIND_DISCRETE };

struct identity {
	struct reading state;
	enum device_kind kind;
	int gc_major, gc_minor; /* of an AMD graphics core; 0 if not told */
	bool on_pci;
	char address[ADDRESS_BYTES];
	char driver[32], pci_id[12], render_node[24], arch[16], name[128];
};

/* How one card is set up. */
struct card_setup {
	struct reading state;
	struct reading may_open;    /* its render node, by our user */
	struct reading auto_clocks; /* asked only of an APU that is awake and has an NPU */
};

struct card {
	const char *name;   /* card1 */
	const char *parent; /* the name of its device: the address, should the identity be stuck */
	struct identity identity;
	struct reading suspended;
	struct card_setup setup;
	struct sensors sensors;
	struct reading gtt_size, gtt_used, vram_size, vram_used, visible_size, visible_used, userptr_used;
};

struct cards {
	struct reading state;
	LIST(struct card) list;
};

/* GPUs on the PCI bus, whether or not they have a card. */
struct pci_gpus {
	struct reading state;
	LIST(struct identity) list;
};

/* One from the kernel's command line, with underscores for dashes. Its text is raw. */
struct boot_parameter {
	char module[32], name[48], value[48];
	struct reading listed; /* among the module's parameters; does not apply if that is not loaded */
};

/* How the host is set up. */
struct host_setup {
	struct reading state;
	struct reading boot;			/* whether the kernel's command line was read */
	LIST(struct boot_parameter) parameters; /* of amdgpu and TTM alone, each once */
	struct reading kernel;			/* major * 1000 + minor */
	struct reading plain_ttm_limit;		/* ttm's, even where amdttm's is the one that counts */
	struct reading may_open_kfd;
	struct icds icds;
	bool rocm_unlimited; /* amdgpu.no_system_mem_limit */
	bool as_service;
};

struct meminfo {
	struct reading total, free, available, cma_free, anon, shmem, swap_total, swap_free, gpu_reclaim;
};

struct ttm_limit {
	struct reading bytes;
	bool dkms; /* the limit is amdttm's, not ttm's */
};

struct kfd_node {
	struct reading gpu_id, render_minor, target, slots, compute_units, pool_bytes;
	char address[ADDRESS_BYTES]; /* only where the kernel tells no render minor */
};

struct kfd_topology {
	struct reading state; /* unknown if some node could not be read */
	LIST(struct kfd_node) nodes;
};

/* What one process has on one GPU. */
struct kfd_use {
	int pid;
	int64_t gpu_id;
	int queues;
	struct reading device_bytes;
};

struct kfd_processes {
	struct reading state;
	LIST(struct kfd_use) uses;
};

struct vulkan_heap {
	struct reading size, budget;
	int index;
	bool local;
};

struct vulkan_device {
	char address[ADDRESS_BYTES], icd[48];
	struct reading render_minor;
	LIST(struct vulkan_heap) heaps;
};

struct vulkan_probe {
	struct reading state;
	struct reading ran_at; /* in seconds since 1970 */
	LIST(struct vulkan_device) devices;
};

/* One device's lines in the dmem controller's files, summed over its regions. */
struct dmem_use {
	char address[ADDRESS_BYTES];
	struct reading used;
	struct reading limit; /* the lowest on the cgroup's path; does not apply if there is none */
};

/* What one of the sweep's cgroups is charged. */
struct charge {
	struct reading current;
	struct reading limit;	   /* the lowest memory.max on its path; does not apply if there is none */
	int limit_length;	   /* of the path of the cgroup that sets it */
	bool covers_gtt;	   /* this kernel charges TTM's pages to the cgroup */
	struct reading dmem_state; /* unknown if the list could not be read */
	LIST(struct dmem_use) dmem;
};

struct cgroup_reading {
	struct charge charge;
};

enum choice { CHOICE_UNSET, CHOICE_YES, CHOICE_NO };

enum provenance { CONFIGURED, FOUND_AS_SERVICE, FOUND_IN_SHELL };

struct server_config {
	const char *name, *kind, *url;
	const char *token_file, *ca_file, *workload; /* NULL if not set */
	enum choice igpu;
	enum provenance provenance;
	int pid; /* of one that was found; 0 once it has gone */
};

struct tenant_config {
	const char *name;
	LIST(const char *) patterns; /* of workloads' names, as the shell has them */
	struct reading quota;
};

/* What the configuration allows. */
struct policy {
	LIST(struct tenant_config) tenants;
	struct reading max_sharers;
};

struct loaded_model {
	const char *name, *family, *quantization;
	struct reading size, gpu_size, context_tokens, expires_at;

	/* What leads to its process: whichever of these the server tells. */
	const char *file; /* the last part of its weights' path; may be NULL */
	int port, pid;
	bool in_server; /* the server's own process, and its children, hold it */
};

struct server_reply {
	struct reading state; /* of the list of models */
	bool up;
	const char *version;
	LIST(struct loaded_model) models;
};

struct polled_server {
	const struct server_config *config;
	struct server_reply reply;
};

/* How the sources of one collector fared. */
struct collector_result {
	const char *name;
	size_t runs;	       /* 0 if there was no card or server to read */
	size_t known, unknown; /* readings */
	enum reason reason;    /* of the first unknown one */
	int64_t took_ns;       /* by the sources that returned */
	bool timed_out;
};

struct registry {
	int64_t taken_at; /* in seconds since 1970 */
	int64_t page_bytes;
	int64_t took_ns;
	const char *replay_of; /* NULL on a live machine */
	struct policy policy;
	struct cards cards;
	struct pci_gpus pci_gpus;
	struct host_setup setup;
	struct meminfo meminfo;
	struct reading oom_kills, stalled_us;
	struct ttm_limit ttm_limit;
	struct reading ttm_pool;
	struct kfd_topology kfd_topology;
	struct kfd_processes kfd_processes;
	struct vulkan_probe vulkan;
	struct nvml nvml;
	struct sweep sweep;
	LIST(struct cgroup_reading) cgroups; /* one for each of the sweep's */
	LIST(struct polled_server) servers;
	LIST(struct collector_result) collectors;
};

/* The checks of `doctor`. Each reports only from what is known. docs/doctor.md lists them. */
#pragma once

#include "collectors/base/size.h"
#include "exporter/model/build.h"

/* For evidence and remedies, wherever there is a `build`. Not for a subject, which is a label. */
#define WORDS(...) (build->worded ? arena_printf(build->arena, __VA_ARGS__) : "")
#define SIZE(bytes) size_format(build->arena, (bytes))

void report(struct build *build, struct finding finding);

/* findings_limits.c */
void check_gtt_above_ttm_limit(struct build *build, const struct device *device);
void check_gtt_above_ram(struct build *build, const struct device *device);
void check_default_limit(struct build *build, const struct device *device);
void check_carveout(struct build *build, const struct device *device);

/* A ceiling on GTT that leaves the host a quarter of its RAM. MemTotal must be known. */
int64_t advised_limit(const struct host *host);

/* The steps that make `bytes` both the TTM limit and the GTT size, on this machine and kernel. */
const char *limit_remedy(struct build *build, int64_t bytes);

/* findings_boot.c */
void check_boot_parameters(struct build *build);

/* findings_access.c */
void check_driver(struct build *build, const struct device *device);
void check_nvml(struct build *build);
void check_host_icd(struct build *build, const struct device *device);
void check_container_icds(struct build *build, const struct device *device);
void check_local_heap(struct build *build, const struct device *device);
void check_render_node(struct build *build, const struct device *device);
void check_render_order(struct build *build, const struct device *device);
void check_kfd_node(struct build *build);

/* findings_sharing.c */
void check_sharers(struct build *build, const struct device *device);
void check_queues(struct build *build, const struct device *device);
void check_dmem(struct build *build, const struct device *device);
void check_fabric_clock(struct build *build, const struct device *device);
void check_memory_limits(struct build *build);
void check_quotas(struct build *build);
void check_swap(struct build *build);

/* findings_use.c */
void check_unattributed(struct build *build, const struct device *device);
void check_models(struct build *build);
void check_sight(struct build *build);
void check_unasked(struct build *build);
bool is_on_cpu(const struct model *model);

static inline bool is_apu(const struct device *device)
{
	return is_amdgpu(device) && device->kind == KIND_INTEGRATED;
}

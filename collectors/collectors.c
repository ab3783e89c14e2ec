#include "collectors/collectors.h"

extern const struct collector drm_collector, amdgpu_collector, meminfo_collector, vmstat_collector,
	pressure_collector, ttm_collector, kfd_collector, vulkaninfo_collector, fdinfo_collector,
	cgroup_collector, setup_collector;

const struct collector *const collectors[] = {
	&drm_collector,	     &amdgpu_collector, &meminfo_collector,    &vmstat_collector,
	&pressure_collector, &ttm_collector,	&kfd_collector,	       &fdinfo_collector,
	&cgroup_collector,   &setup_collector,	&vulkaninfo_collector, NULL,
};

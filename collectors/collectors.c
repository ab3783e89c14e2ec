#include "collectors/collectors.h"

extern const struct collector drm_collector, amdgpu_collector, meminfo_collector, vmstat_collector,
	pressure_collector, ttm_collector, kfd_collector, vulkaninfo_collector, cgroup_collector,
	nvml_collector, sensors_collector, setup_collector;

/* Only a switch: the sweep does the reading. */
static const struct collector discovery_collector = {
	.name = "discovery",
	.help = "inference servers that run on this machine and are not configured",
	.sources = (const struct source[]){ { 0 } },
};

const struct collector *const collectors[] = {
	&drm_collector,	   &amdgpu_collector,	 &meminfo_collector,
	&vmstat_collector, &pressure_collector,	 &ttm_collector,
	&kfd_collector,	   &fdinfo_collector,	 &cgroup_collector,
	&setup_collector,  &sensors_collector,	 &vulkaninfo_collector,
	&nvml_collector,   &discovery_collector, NULL,
};

#include "exporter/model/snapshot.h"

#include "collectors/base/text.h"

const char *const region_names[] = { "gtt", "carveout", "vram", NULL };
const char *const limit_names[] = { "gtt_size", "ttm_limit", "host_ram", NULL };
const char *const kind_names[] = { "unknown", "integrated", "discrete", NULL };
const char *const state_names[] = { "available", "degraded", "unavailable", NULL };
const char *const part_names[] = { "available", "gpu", "gpu_pool", "anon", "shmem", "other", NULL };
const char *const workload_kind_names[] = { "service", "container", "pod", "process", NULL };
const char *const blindness_names[] = { "denied", "hidepid", "pid_namespace", NULL };
const char *const level_names[] = { "critical", "warning", "info", NULL };

const struct tenant *find_tenant(const struct snapshot *snapshot, const char *name)
{
	FOR_EACH (tenant, snapshot->tenants)
		if (equal(tenant->name, name))
			return tenant;
	return NULL;
}

const struct workload *find_workload(const struct snapshot *snapshot, const char *name)
{
	FOR_EACH (workload, snapshot->workloads)
		if (equal(workload->name, name))
			return workload;
	return NULL;
}

const struct device *find_device(const struct snapshot *snapshot, const char *address)
{
	FOR_EACH (device, snapshot->devices)
		if (equal(device->address, address))
			return device;
	return NULL;
}

const struct device_region *find_region(const struct device *device, enum region region)
{
	static const struct device_region none;

	FOR_EACH (item, device->regions)
		if (item->region == region)
			return item;
	return &none;
}

struct reading limit_headroom(const struct device *device, enum limit limit)
{
	FOR_EACH (item, device->limits)
		if (item->limit == limit)
			return item->headroom;
	return INAPPLICABLE;
}

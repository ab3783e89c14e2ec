/* Whether workloads that share a GPU, or the host's RAM, are kept from harming each other. */
#include "exporter/model/findings.h"

#include <inttypes.h>

#define SIZABLE GIB /* a holding that is more than a desktop's */

void check_sharers(struct build *build, const struct device *device)
{
	if (exceeds(device->compute_processes, device->max_sharers))
		report(build,
		       (struct finding){
			       "too_many_sharers", device->address, .level = FINDING_WARNING,
			       .evidence =
				       WORDS("%" PRId64
					     " processes compute on this GPU, and the cap is %" PRId64 ".",
					     device->compute_processes.value, device->max_sharers.value),
			       .remedy = WORDS(
				       "Stop %" PRId64 " of them, or serve their models from one process. If "
				       "they are fast enough, raise max_sharers.",
				       device->compute_processes.value - device->max_sharers.value) });
}

void check_queues(struct build *build, const struct device *device)
{
	if (exceeds(device->queues, device->queue_slots) && exceeds(device->compute_processes, known(1)))
		report(build,
		       (struct finding){ "queues_oversubscribed", device->address, .level = FINDING_INFO,
					 .evidence = WORDS("%" PRId64 " processes have %" PRId64
							   " compute queues on %" PRId64 " slots, %" PRId64
							   " too many, so they take turns.",
							   device->compute_processes.value,
							   device->queues.value, device->queue_slots.value,
							   device->queues.value - device->queue_slots.value),
					 .remedy = "If they are slow, run fewer, or start each with "
						   "GPU_MAX_HW_QUEUES=1." });
}

static struct workload_device dmem_of(const struct workload *workload, const struct device *device)
{
	FOR_EACH (entry, workload->devices)
		if (entry->device == device->address)
			return *entry;
	return (struct workload_device){ 0 };
}

void check_dmem(struct build *build, const struct device *device)
{
	size_t limited = 0;

	FOR_EACH (workload, build->snapshot->workloads)
		limited += is_known(dmem_of(workload, device).dmem_limit);
	if (!limited)
		return;
	FOR_EACH (workload, build->snapshot->workloads) {
		struct workload_device dmem = dmem_of(workload, device);

		if (!is_true(dmem.dmem_used) || applies(dmem.dmem_limit))
			continue;
		report(build,
		       (struct finding){ "no_dmem_limit", device->address, workload->name,
					 dmem.dmem_used.value >= SIZABLE ? FINDING_WARNING : FINDING_INFO,
					 WORDS("It holds %s with no dmem limit, beside %zu with one, and can "
					       "take their share.",
					       SIZE(dmem.dmem_used.value), limited),
					 WORDS("Write `drm/%s/%s BYTES` to dmem.max in its cgroup.",
					       device->address,
					       equal(device->driver, "xe") ? "vram0" : "vram") });
	}
}

static bool npu_in_use(const struct sweep *sweep)
{
	FOR_EACH (client, sweep->clients)
		if (after(client->node, "accel") && after(client->driver, "amdxdna"))
			return true;
	return false;
}

void check_fabric_clock(struct build *build, const struct device *device)
{
	struct reading used = reading_add(find_region(device, REGION_GTT)->used,
					  find_region(device, REGION_CARVEOUT)->used);

	if (!is_true(origin_of(build, device)->card->setup.auto_clocks) || !exceeds(used, known(SIZABLE)) ||
	    !npu_in_use(&build->registry->sweep))
		return;
	report(build, (struct finding){
			      "fabric_clock_auto", device->address, .level = FINDING_INFO,
			      .evidence = WORDS("The NPU is in use while the GPU holds %s, and the clock of "
						"the fabric that both reach RAM through is automatic.",
						SIZE(used.value)),
			      .remedy = WORDS("If either is slow or erratic, run `echo high | sudo tee "
					      "/sys/class/drm/%s/device/power_dpm_force_performance_level`. "
					      "It draws more power, and lasts until the next boot.",
					      device->card) });
}

void check_memory_limits(struct build *build)
{
	FOR_EACH (workload, build->snapshot->workloads) {
		struct reading limit = workload->cgroup_limit, footprint = workload->footprint;
		struct reading uncharged = applies(workload->cgroup_bytes)
						   ? reading_less(footprint, workload->cgroup_bytes)
						   : uses_gtt(&workload->uses, false);
		bool over = exceeds(footprint,
				    known(limit.value + limit.value / 100)); /* as GpumemWorkloadOverLimit */

		if (!is_known(limit) || !is_known(footprint) || !is_true(uncharged) ||
		    (!over && uncharged.value < SIZABLE))
			continue;
		report(build,
		       (struct finding){
			       "limit_misses_gtt", .subject = workload->name,
			       .level = over ? FINDING_WARNING : FINDING_INFO,
			       .evidence =
				       WORDS("It costs the host %s against a memory limit of %s, which does "
					     "not count its %s of GTT.",
					     SIZE(footprint.value), SIZE(limit.value), SIZE(uncharged.value)),
			       .remedy = WORDS("No cgroup limit bounds GTT. Budget %s for it, give it a "
					       "tenant's quota, and ask `fit --tenant` before it loads more.",
					       SIZE(footprint.value)) });
	}
}

void check_quotas(struct build *build)
{
	FOR_EACH (tenant, build->snapshot->tenants)
		if (exceeds(tenant->used, tenant->quota))
			report(build,
			       (struct finding){
				       "tenant_over_quota", .subject = tenant->name, .level = FINDING_WARNING,
				       .evidence = WORDS("It holds %s against a quota of %s.",
							 SIZE(tenant->used.value), SIZE(tenant->quota.value)),
				       .remedy = WORDS("Unload %s of its models, or raise its quota.",
						       SIZE(tenant->used.value - tenant->quota.value)) });
}

void check_swap(struct build *build)
{
	const struct host *host = &build->snapshot->host;
	struct reading held = host->ledger.at[PART_GPU].bytes;

	if (is_false(host->swap_size) && is_known(host->memory_size) && exceeds(held, known(SIZABLE)))
		report(build,
		       (struct finding){
			       "no_swap", .level = FINDING_INFO,
			       .evidence = WORDS("GPUs hold %s of the host's %s, and there is no swap. When "
						 "RAM runs out, the OOM killer overlooks whoever holds GTT.",
						 SIZE(held.value), SIZE(host->memory_size.value)),
			       .remedy = "Add some: `sudo fallocate -l 8G /swapfile && sudo chmod 600 "
					 "/swapfile && sudo mkswap /swapfile && "
					 "sudo swapon /swapfile`, or install zram-generator." });
}

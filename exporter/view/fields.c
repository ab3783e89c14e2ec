#include "exporter/view/fields.h"

#include "exporter/view/rows.h"

#include <string.h>

/* clang-format off */
const struct field fields[] = {
	VALUE(snapshot, version, "version"),
	VALUE(snapshot, taken_at, "taken_at"),
	TEXT(snapshot, replay_of, "replay_of"),
	TEXT(snapshot, program_version, "program_version", DETAIL("version")),
	INFO("build_info", "The exporter's version."),

	GAP(snapshot, devices_state, "devices_listed", "device_used_bytes"),
	EACH(snapshot, devices, "devices"),
		TEXT(device, address, "device", LABEL("device")),
		TEXT(device, card, "card", DETAIL("card")),
		TEXT(device, render_node, "render_node", DETAIL("render_node")),
		TEXT(device, driver, "driver", DETAIL("driver")),
		ENUM(device, kind, "kind", kind_names, DETAIL("kind")),
		TEXT(device, pci_id, "pci_id", DETAIL("pci_id")),
		TEXT(device, name, "name", DETAIL("name")),
		TEXT(device, arch, "arch", DETAIL("arch")),
		INFO("device_info", "A GPU. Its kind is integrated, discrete or unknown."),
		GAP(device, state, "identified", "device_used_bytes"),
		VALUE(device, suspended, "suspended", .flag = true),
		EACH(device, regions, "regions"),
			ENUM(device_region, region, "region", region_names, LABEL("region")),
			METRIC(device_region, used, "used_bytes", "device_used_bytes", "Memory in use, by the driver's counter."),
			METRIC(device_region, size, "size_bytes", "device_size_bytes", "Size of the region. GTT sizes are ceilings on the same RAM: never add them."),
			METRIC(device_region, headroom, "headroom_bytes", "device_headroom_bytes", "Memory left. For gtt, under the limit that binds."),
			METRIC(device_region, attributed, "attributed_bytes", "device_attributed_bytes", "Memory that live clients hold, with shared buffers counted once."),
			METRIC(device_region, unattributed, "unattributed_bytes", "device_unattributed_bytes", "Memory in use that no client holds: kernel buffers, or a leak."),
		END,
		EACH(device, limits, "limits"),
			ENUM(device_limit, limit, "limit", limit_names, LABEL("limit")),
			METRIC(device_limit, headroom, "headroom_bytes", "device_limit_headroom_bytes", "GTT left under one limit: gtt_size, ttm_limit or host_ram."),
		END,
		ENUM(device, binding, "binding_limit", limit_names),
		GAP(device, heaps_state, "heaps_listed", "vulkan_heap_size_bytes"),
		EACH(device, heaps, "heaps"),
			TEXT(heap, icd, "icd", LABEL("icd")),
			TEXT(heap, index, "heap", LABEL("heap")),
			BOOL(heap, local, "local", LABEL("local")),
			TEXT(heap, source, "source", LABEL("source")),
			METRIC(heap, size, "size_bytes", "vulkan_heap_size_bytes", "Size of a Vulkan heap, from vulkaninfo or derived from the counters."),
			METRIC(heap, budget, "budget_bytes", "vulkan_heap_budget_bytes", "What a new process is told that it may take from the heap."),
		END,
		METRIC(device, queue_slots, "queue_slots", "device_queue_slots", "Hardware slots that ROCm's compute queues share."),
		METRIC(device, queue_pipes, "queue_pipes", "device_queue_pipes", "Command processor pipes that serve the slots."),
		METRIC(device, queues, "queues", "device_queues", "Compute queues open, without SDMA queues."),
		METRIC(device, compute_processes, "compute_processes", "device_compute_processes", "Processes that have a compute queue or, on NVIDIA, a compute context."),
		METRIC(device, compute_units, "compute_units", "device_compute_units", "Compute units."),
		METRIC(device, wgp_compute_units, "wgp_compute_units", "device_wgp_compute_units", "Compute units in one workgroup processor."),
		VALUE(device, max_sharers, "max_sharers"),
		VALUE(device, has_icd, "has_icd", .flag = true),
		VALUE(device, has_kfd, "has_kfd", .flag = true),
		VALUE(device, rocm_pool, "rocm_pool_bytes"),
		VALUE(device, userptr_used, "userptr_used_bytes"),
		METRIC(device, busy_percent, "busy_ratio", "device_busy_ratio", "Share of the time that an AMD GPU is busy, from 0 to 1.", .decimals = 2),
		METRIC(device, microwatts, "power_watts", "device_power_watts", "Power drawn. On an APU it is the whole package's, CPU included.", .decimals = 6),
		EACH(device, temperatures, "temperatures"),
			TEXT(gauge, name, "sensor", LABEL("sensor")),
			METRIC(gauge, value, "celsius", "device_temperature_celsius", "Temperature at one sensor: edge, junction, memory or soc.", .decimals = 3, .may_be_negative = true),
		END,
		EACH(device, clocks, "clocks"),
			TEXT(gauge, name, "clock", LABEL("clock")),
			METRIC(gauge, value, "hertz", "device_clock_hertz", "Frequency of one clock: graphics, memory or fabric."),
		END,
		EACH(device, throttled, "throttling"),
			TEXT(gauge, name, "cause", LABEL("cause")),
			METRIC(gauge, value, "throttled", "device_throttled", "1 while the cause slows an APU whose gpu_metrics has format 2.", .flag = true),
		END,
		EACH(device, throttle_ticks, "throttle_counters"),
			TEXT(gauge, name, "cause", LABEL("cause")),
			METRIC(gauge, value, "ticks_total", "device_throttle_ticks_total", "Grows while the cause slows an APU whose gpu_metrics has format 3. A tick has no known length."),
		END,
	END,
	METRIC(snapshot, vulkan_probed_at, "vulkan_probed_at", "vulkan_probe_timestamp_seconds", "When vulkaninfo ran, or its dump was saved."),

	OBJECT(snapshot, host, "host"),
		METRIC(host, memory_size, "memory_size_bytes", "host_memory_size_bytes", "MemTotal. A carve-out is not in it."),
		METRIC(host, memory_available, "memory_available_bytes", "host_memory_available_bytes", "MemAvailable. GTT in use is already out of it."),
		METRIC(host, cma_free, "cma_free_bytes", "host_cma_free_bytes", "CmaFree: available RAM that GTT cannot use."),
		METRIC(host, swap_size, "swap_size_bytes", "host_swap_size_bytes", "Size of swap."),
		METRIC(host, swap_used, "swap_used_bytes", "host_swap_used_bytes", "Swap in use."),
		METRIC(host, oom_kills, "oom_kills_total", "host_oom_kills_total", "Processes killed for want of memory, in cgroups too."),
		METRIC(host, stalled_us, "memory_stalled_seconds_total", "host_memory_stalled_seconds_total", "Time in which all work was stalled on memory.", .decimals = 6),
		METRIC(host, ttm_limit, "ttm_limit_bytes", "ttm_limit_bytes", "TTM's ceiling on the GTT of all devices together."),
		METRIC(host, ttm_pool, "ttm_pool_bytes", "ttm_pool_bytes", "Freed GPU pages that TTM keeps, and gives back under pressure."),
		TEXT(host, ttm_module, "ttm_module"),
		VALUE(host, gtt_follows_ttm, "gtt_follows_ttm", .flag = true),
		VALUE(host, rocm_limit, "rocm_limit_bytes"),
		EACH(host, ledger, "ledger"),
			ENUM(ledger_entry, part, "part", part_names, LABEL("part")),
			METRIC(ledger_entry, bytes, "bytes", "host_ledger_bytes", "MemTotal split into available, gpu, gpu_pool, anon, shmem and other. An unknown part stays inside other."),
		END,
	END,

	OBJECT(snapshot, sight, "sweep"),
		GAP(sight, complete, "complete", "workload_used_bytes"),
		ENUM(sight, blindness, "blind", blindness_names),
		VALUE(sight, hidden_processes, "hidden_processes"),
	END,
	EACH(snapshot, workloads, "workloads"),
		TEXT(workload, name, "workload", LABEL("workload")),
		ENUM(workload, kind, "kind", workload_kind_names, DETAIL("kind")),
		TEXT(workload, namespace, "namespace", DETAIL("namespace")),
		TEXT(workload, pod, "pod", DETAIL("pod")),
		TEXT(workload, container, "container", DETAIL("container")),
		INFO("workload_info", "A service, container, pod or process that holds a GPU or runs an inference server."),
		TEXT(workload, tenant, "tenant"),
		NUMBERS(workload, pids, "pids"),
		VALUE(workload, gpu_bytes, "gpu_bytes"),
		EACH(workload, uses, "uses"),
			TEXT(use, device, "device", LABEL("device")),
			ENUM(use, region, "region", region_names, LABEL("region")),
			METRIC(use, bytes, "used_bytes", "workload_used_bytes", "Resident GPU memory of the workload."),
		END,
		METRIC(workload, cgroup_bytes, "cgroup_bytes", "workload_cgroup_bytes", "The charge of its cgroup: memory.current."),
		METRIC(workload, cgroup_limit, "cgroup_limit_bytes", "workload_cgroup_limit_bytes", "The lowest memory.max on its cgroup's path."),
		METRIC(workload, footprint, "footprint_bytes", "workload_footprint_bytes", "Host RAM that it really costs: the cgroup's charge plus the GTT that is not in it."),
		METRIC(workload, releasable, "releasable", "workload_releasable", "For one that runs a server: 0 while a model is loaded, however idle, and 1 when none is.", .flag = true),
		EACH(workload, devices, "devices"),
			TEXT(workload_device, device, "device", LABEL("device")),
			METRIC(workload_device, queues, "queues", "workload_queues", "Compute queues that it has open."),
			METRIC(workload_device, dmem_used, "dmem_used_bytes", "workload_dmem_used_bytes", "Its charge in the dmem controller, which sees VRAM and not GTT."),
			METRIC(workload_device, dmem_limit, "dmem_limit_bytes", "workload_dmem_limit_bytes", "The lowest dmem.max on its cgroup's path."),
		END,
	END,

	EACH(snapshot, tenants, "tenants"),
		TEXT(tenant, name, "tenant", LABEL("tenant")),
		METRIC(tenant, used, "used_bytes", "tenant_used_bytes", "GPU memory that the tenant's workloads hold, over all devices and regions."),
		METRIC(tenant, quota, "quota_bytes", "tenant_quota_bytes", "The tenant's quota. Nothing enforces it."),
	END,

	EACH(snapshot, servers, "servers"),
		TEXT(server, name, "server", LABEL("server")),
		TEXT(server, kind, "kind", DETAIL("kind")),
		TEXT(server, version, "version", DETAIL("version")),
		TEXT(server, workload, "workload", DETAIL("workload")),
		TEXT(server, origin, "origin", DETAIL("origin")),
		INFO("server_info", "An inference server. Its origin is configured or, if it was discovered, service or shell."),
		METRIC(server, up, "up", "server_up", "1 if the server answers.", .flag = true),
		METRIC(server, model_count, "models_loaded", "server_models", "Models that the server has loaded."),
		EACH(server, models, "models"),
			TEXT(model, name, "model", LABEL("model")),
			TEXT(model, family, "family", DETAIL("family")),
			TEXT(model, quantization, "quantization", DETAIL("quantization")),
			INFO("model_info", "A loaded model."),
			METRIC(model, context_tokens, "context_tokens", "model_context_tokens", "Context length that the model was loaded with."),
			METRIC(model, expires_at, "expires_at", "model_expiry_timestamp_seconds", "When the model is unloaded if it stays idle. Absent if it is kept for ever, or the server does not tell."),
			METRIC(model, claimed, "claimed_bytes", "model_claimed_bytes", "What the server says that the model takes in all."),
			METRIC(model, claimed_gpu, "claimed_gpu_bytes", "model_claimed_gpu_bytes", "What the server says that the model takes on a GPU."),
			METRIC(model, claimed_host, "claimed_host_bytes", "model_claimed_host_bytes", "Host RAM that unloading gives back, by the server's claim."),
			GAP(model, measured, "measured", "model_used_bytes"),
			NUMBERS(model, pids, "pids"),
			VALUE(model, gpu_bytes, "gpu_bytes"),
			EACH(model, uses, "uses"),
				TEXT(use, device, "device", LABEL("device")),
				ENUM(use, region, "region", region_names, LABEL("region")),
				METRIC(use, bytes, "used_bytes", "model_used_bytes", "GPU memory that the kernel says the model's process holds."),
			END,
			METRIC(model, host_bytes, "host_bytes", "model_host_bytes", "Host RAM that unloading gives back, by the kernel: its process's GTT and own memory."),
			VALUE(model, swapped, "swapped_bytes"),
		END,
	END,

	EACH(snapshot, unasked, "servers_not_asked"),
		TEXT(unasked, kind, "kind"),
		TEXT(unasked, workload, "workload"),
		TEXT(unasked, why, "why"),
		TEXT(unasked, remedy, "remedy"),
	END,

	EACH(snapshot, findings, "findings"),
		TEXT(finding, check, "check", LABEL("check")),
		ENUM(finding, level, "level", level_names, LABEL("level")),
		TEXT(finding, device, "device", LABEL("device")),
		TEXT(finding, subject, "subject", LABEL("subject")),
		INFO("finding", "One of the findings of `doctor`."),
		TEXT(finding, evidence, "evidence"),
		TEXT(finding, remedy, "remedy"),
	END,

	EACH(snapshot, collectors, "collectors"),
		TEXT(collector_health, name, "collector", LABEL("collector")),
		ENUM(collector_health, state, "state", state_names, DETAIL("state")),
		TEXT(collector_health, reason, "reason"),
		INFO("collector_state", "Whether a collector is available, degraded or unavailable."),
		METRIC(collector_health, took_us, "duration_seconds", "collector_duration_seconds", "Time that the collector took.", .decimals = 6),
	END,
	END,
};
/* clang-format on */

const size_t fields_length = COUNT(fields);

const struct field unknown_field = {
	.metric = "unknown",
	.help = "A series that should exist and cannot be had. It has that series' labels, and the reason.",
};

const struct field *field_end(const struct field *field)
{
	for (int depth = 0;; field++) {
		depth += field->type == FIELD_OBJECT || field->type == FIELD_LIST;
		if (field->type == FIELD_END && --depth == 0)
			return field;
	}
}

const char *field_as_text(const struct field *field, const void *item)
{
	const void *member = (const char *)item + field->offset;

	if (field->type == FIELD_BOOL)
		return *(const bool *)member ? "true" : "false";
	return (field->type == FIELD_ENUM ? field->names[*(const unsigned *)member]
					  : *(const char *const *)member)
		       ?: "";
}

struct list field_list(const struct field *field, const void *item)
{
	struct list list;

	memcpy(&list, (const char *)item + field->offset, sizeof(list));
	return list;
}

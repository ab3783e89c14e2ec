/* Whether a program can reach the GPU: its drivers and its device nodes. */
#include "exporter/model/findings.h"
#include "exporter/model/nvidia.h"

#define FIRST_RENDER_MINOR 128

void check_driver(struct build *build, const struct device *device)
{
	if (device->state.reason == REASON_NO_DRIVER)
		report(build,
		       (struct finding){
			       "no_kernel_driver", device->address, .level = FINDING_INFO,
			       .evidence =
				       WORDS("No kernel driver is bound to this GPU (%s).", device->pci_id),
			       .remedy = "If it is meant to be used, look in `dmesg` for missing firmware, "
					 "and on the kernel's "
					 "command line for nomodeset. A new GPU may need a newer kernel." });
}

void check_nvml(struct build *build)
{
	FOR_EACH (device, build->snapshot->devices)
		if (is_nvidia(device) && nvml_is_off(build))
			report(build,
			       (struct finding){ "nvml_off", .level = FINDING_INFO,
						 .evidence = "NVIDIA's driver tells VRAM use only through "
							     "its library, NVML, which is off.",
						 .remedy = "For NVIDIA's figures add --collector.nvml, which "
							   "opens the GPU." });
}

static const char *icd_package(const struct device *device)
{
	return is_nvidia(device) ? "the Vulkan part of NVIDIA's driver (nvidia-vulkan-icd on Debian)"
				 : "Mesa's Vulkan drivers (mesa-vulkan-drivers on Debian, Ubuntu and Fedora)";
}

/* A model that some service or process of the host's own runs on the CPU. */
static const struct model *host_model_on_cpu(const struct snapshot *snapshot)
{
	FOR_EACH (server, snapshot->servers) {
		const struct workload *workload =
			server->workload ? find_workload(snapshot, server->workload) : NULL;

		if (!workload || workload->kind == WORKLOAD_CONTAINER || workload->kind == WORKLOAD_POD)
			continue;
		FOR_EACH (model, server->models)
			if (is_on_cpu(model))
				return model;
	}
	return NULL;
}

/* A host that leaves its GPU to ROCm, CUDA or containers needs none, so the lack alone is no warning. */
void check_host_icd(struct build *build, const struct device *device)
{
	if (!is_false(device->has_icd) || (device->heaps.count && is_measured(device->heaps.at)))
		return;

	const struct model *model = host_model_on_cpu(build->snapshot);

	report(build,
	       (struct finding){
		       "no_vulkan_icd", device->address, .level = model ? FINDING_WARNING : FINDING_INFO,
		       .evidence = WORDS("The host has no Vulkan driver (ICD) for %s in "
					 "/usr/share/vulkan/icd.d or the loader's other folders%s.",
					 device->driver,
					 model ? WORDS(", and %s runs on the CPU", model->name) : ""),
		       .remedy =
			       WORDS("To use Vulkan outside containers, install %s.", icd_package(device)) });
}

static bool is_client_of(const struct holder *holder, const struct device *device)
{
	FOR_EACH (use, holder->clients)
		if (use->device == device->address)
			return true;
	return false;
}

/* Whether we would know of a process that uses ROCm. */
static bool sees_rocm(const struct build *build, const struct device *device)
{
	return !is_amdgpu(device) ||
	       (!is_unknown(device->queues) && build->registry->sweep.blindness != BLIND_PID_NAMESPACE);
}

void check_container_icds(struct build *build, const struct device *device)
{
	const struct sweep *sweep = &build->registry->sweep;
	struct container {
		const char *workload;
		bool computes, serves;
	} *containers = NULL;

	if (!is_known(device->state) || is_nvidia(device) || !sees_rocm(build, device))
		return;
	FOR_EACH (process, sweep->processes) {
		const struct holder *holder = &build->holders[process - sweep->processes.at];

		if (!is_known(sweep->cgroups.at[process->cgroup].icds.searched))
			continue;
		containers =
			containers ?: arena_alloc(build->arena, sweep->cgroups.count * sizeof(*containers));
		if (!containers)
			return;
		containers[process->cgroup].computes |= holder->kfd.count > 0;
		containers[process->cgroup].serves |= process->server_kind[0] != '\0';
		if (is_client_of(holder, device))
			containers[process->cgroup].workload = holder->workload;
	}
	/* One that runs no inference server may want the GPU for video or OpenCL. */
	for (size_t i = 0; containers && i < sweep->cgroups.count; i++)
		if (containers[i].workload && !containers[i].computes &&
		    is_false(icd_installed(&sweep->cgroups.at[i].icds, device)))
			report(build,
			       (struct finding){ "container_without_icd", device->address,
						 containers[i].workload,
						 containers[i].serves && is_amdgpu(device) ? FINDING_WARNING
											   : FINDING_INFO,
						 WORDS("It has the GPU open, uses no ROCm, and has no Vulkan "
						       "driver (ICD) for %s in the loader's folders.",
						       device->driver),
						 WORDS("If it is meant to use Vulkan, add %s to its image.",
						       icd_package(device)) });
}

void check_local_heap(struct build *build, const struct device *device)
{
	struct reading carveout = find_region(device, REGION_CARVEOUT)->size,
		       gtt = find_region(device, REGION_GTT)->size;

	if (!exceeds(gtt, carveout))
		return;
	FOR_EACH (heap, device->heaps) {
		struct reading local = INAPPLICABLE;

		FOR_EACH (other, device->heaps)
			if (other->local && is_measured(other) && equal(other->icd, heap->icd))
				local = reading_add(local, other->size);
		if (is_known(local) && !exceeds(local, carveout))
			report(build,
			       (struct finding){
				       "heap_is_carveout", device->address, heap->icd, FINDING_WARNING,
				       WORDS("Vulkan offers %s as device-local: only the %s carve-out, and "
					     "none of the %s of GTT.",
					     SIZE(local.value), SIZE(carveout.value), SIZE(gtt.value)),
				       "Use a recent RADV (mesa-vulkan-drivers), which counts GTT. Where "
				       "another driver is installed "
				       "too, start the server with VK_LOADER_DRIVERS_SELECT='radeon*'." });
	}
}

static void report_closed(struct build *build, const char *address, const char *node, const char *users)
{
	bool service = build->registry->setup.as_service;

	report(build, (struct finding){
			      "node_not_accessible", address, node, service ? FINDING_INFO : FINDING_WARNING,
			      WORDS("%s may not read and write %s, which %s.",
				    service ? "The exporter's account" : "This user", node, users),
			      service ? "The exporter needs it only to run vulkaninfo. For that, give its "
					"unit SupplementaryGroups=render."
				      : WORDS("Run `sudo usermod -aG render \"$USER\"` and log in again. If "
					      "`ls -l %s` shows video as its group, join that.",
					      node) });
}

void check_render_node(struct build *build, const struct device *device)
{
	if (is_false(origin_of(build, device)->card->setup.may_open) && *device->render_node)
		report_closed(build, device->address,
			      arena_printf(build->arena, "/dev/dri/%s", device->render_node),
			      "a program needs to use this GPU");
}

void check_kfd_node(struct build *build)
{
	FOR_EACH (device, build->snapshot->devices)
		if (is_true(device->has_kfd) && is_false(build->registry->setup.may_open_kfd))
			report_closed(build, NULL, "/dev/kfd", "ROCm needs");
}

void check_render_order(struct build *build, const struct device *device)
{
	if (device->kind != KIND_INTEGRATED || origin_of(build, device)->render_minor <= FIRST_RENDER_MINOR)
		return;
	FOR_EACH (other, build->snapshot->devices)
		if (other->kind == KIND_DISCRETE &&
		    origin_of(build, other)->render_minor == FIRST_RENDER_MINOR)
			report(build,
			       (struct finding){
				       "render_node_order", device->address, .level = FINDING_INFO,
				       .evidence = WORDS("renderD128, which most examples name, is the "
							 "discrete GPU %s. The integrated one is %s.",
							 other->address, device->render_node),
				       .remedy = WORDS("For the integrated GPU pass in /dev/dri/%s. The "
						       "number may change at boot; "
						       "/dev/dri/by-path/pci-%s-render always leads to it.",
						       device->render_node, device->address) });
}

/* From descriptors to what each process holds, with each client counted once. */
#include "exporter/model/build.h"
#include "exporter/model/nvidia.h"

#include <stdlib.h>

struct descriptor {
	const struct client_record *client;
	struct holder *holder;
	const struct device *device; /* NULL for an NPU, or a GPU that is not listed */
	const char *address;
};

static int by_pid(const void *pid, const void *holder)
{
	return ORDER(*(const int *)pid, ((const struct holder *)holder)->process->pid);
}

struct holder *find_holder(const struct build *build, int pid)
{
	size_t count = build->registry->sweep.processes.count;

	return count ? bsearch(&pid, build->holders, count, sizeof(*build->holders), by_pid) : NULL;
}

/* They keep a copy of a descriptor that they handed to someone else. */
static bool is_manager(const struct holder *holder)
{
	static const char *const managers[] = { "systemd", "systemd-logind", "elogind", "seatd", NULL };

	return name_index(managers, holder->process->name) >= 0;
}

static int by_client(const struct descriptor *a, const struct descriptor *b)
{
	return strcmp(a->address, b->address) ?: ORDER(a->client->id, b->client->id);
}

/* Of the descriptors of one client, its owner's comes first. */
static int by_client_then_owner(const void *first, const void *second)
{
	const struct descriptor *a = first, *b = second;

	return by_client(a, b) ?: ORDER(is_manager(a->holder), is_manager(b->holder)) ?: ORDER(a->client, b->client);
}

/* A container may have renamed the node, so the address decides. Partitions share theirs. */
static const struct device *device_of(const struct snapshot *snapshot, const struct client_record *client)
{
	const struct device *by_node = NULL;

	FOR_EACH (device, snapshot->devices)
		if (equal(device->render_node, client->node) || equal(device->card ?: "", client->node))
			by_node = device;
	if (!client->address[0] || (by_node && after(by_node->address, "amdgpu_xcp")))
		return by_node;
	return find_device(snapshot, client->address);
}

static void hold(struct build *build, struct holder *holder, struct use use)
{
	if (applies(use.bytes))
		*PUSH(build->arena, holder->clients) = use;
}

static void hold_unknown(struct build *build, struct holder *holder, const struct device *device,
			 struct reading why, enum region except)
{
	FOR_EACH (region, device->regions)
		if (region->region != except)
			hold(build, holder,
			     (struct use){ device->address, region->region, why, 0,
					   keeps_shmem(build, device) });
}

/* KFD calls it VRAM wherever it lies. On an APU the size of its pool shows where that is. */
static enum region kfd_region(const struct device *device, const struct kfd_node *node)
{
	struct reading carveout = find_region(device, REGION_CARVEOUT)->size;

	if (device->kind != KIND_INTEGRATED)
		return REGION_VRAM;
	return is_known(carveout) && is_known(node->pool_bytes) && node->pool_bytes.value <= carveout.value
		       ? REGION_CARVEOUT
		       : REGION_GTT;
}

/* For a process whose fdinfo tells nothing of this device. */
static void hold_without_fdinfo(struct build *build, struct holder *holder, const struct device *device,
				struct reading why)
{
	const struct kfd_node *node = origin_of(build, device)->node;
	enum region told = REGION_COUNT;

	FOR_EACH (use, holder->kfd) {
		if (node && is_known(node->gpu_id) && (*use)->gpu_id == node->gpu_id.value &&
		    applies((*use)->device_bytes)) {
			told = kfd_region(device, node);
			hold(build, holder, (struct use){ device->address, told, (*use)->device_bytes });
		}
	}
	hold_unknown(build, holder, device, why, told);
}

static void hold_client(struct build *build, const struct descriptor *descriptor)
{
	const struct client_record *client = descriptor->client;
	const struct device *device = descriptor->device;
	enum region own = device && is_amdgpu(device) && device->kind == KIND_INTEGRATED ? REGION_CARVEOUT
											 : REGION_VRAM;

	if (device && is_nvidia(device)) /* NVML's figure has it all */
		return;
	hold(build, descriptor->holder,
	     (struct use){ descriptor->address, REGION_GTT, client->system.resident, client->system.shared,
			   client->in_shmem });
	hold(build, descriptor->holder,
	     (struct use){ descriptor->address, own, client->device.resident, client->device.shared });
}

/* Where NVML's list is whole, a process that only has the GPU open, as we do ourselves, is no holder. */
static void hold_nvidia(struct build *build, struct holder *holder, const struct device *device,
			bool has_open)
{
	struct nvml_gpu gpu = nvml_gpu_of(build, device);
	struct reading bytes = INAPPLICABLE;

	if (is_unknown(gpu.listed) && has_open)
		bytes = gpu.listed;
	else if (is_unknown(gpu.listed) && is_unknown(holder->process->descriptors))
		bytes = holder->process->descriptors;
	FOR_EACH (use, gpu.uses)
		if (use->pid == holder->process->pid)
			bytes = use->bytes;
	hold(build, holder, (struct use){ device->address, REGION_VRAM, bytes });
}

/* A /dev/nvidiaN may be of a GPU that is not listed. */
static void hold_stray_node(struct build *build, const struct descriptor *descriptor)
{
	FOR_EACH (device, build->snapshot->devices)
		if (may_be_node_of(build, descriptor->client, device))
			return;
	hold(build, descriptor->holder,
	     (struct use){ descriptor->address, REGION_VRAM, descriptor->client->state });
}

/* What the descriptors of one process, which follow each other, leave untold of a device. */
static void fill_gaps(struct build *build, struct holder *holder, const struct descriptor *descriptors,
		      size_t count)
{
	FOR_EACH (device, build->snapshot->devices) {
		struct reading why = is_unknown(holder->process->descriptors) ? holder->process->descriptors
									      : INAPPLICABLE;
		bool told = false, has_open = false;

		for (size_t i = 0; i < count; i++) {
			has_open |= descriptors[i].device == device ||
				    may_be_node_of(build, descriptors[i].client, device);
			if (descriptors[i].device != device)
				continue;
			told |= is_known(descriptors[i].client->state);
			if (is_unknown(descriptors[i].client->state))
				why = descriptors[i].client->state;
		}
		if (is_nvidia(device))
			hold_nvidia(build, holder, device, has_open);
		else if (told)
			hold_unknown(build, holder, device, why, REGION_COUNT);
		else
			hold_without_fdinfo(build, holder, device, why);
	}
}

void build_holders(struct build *build)
{
	const struct sweep *sweep = &build->registry->sweep;
	LIST(struct descriptor) descriptors = { 0 };
	size_t first = 0;

	build->holders = arena_alloc(build->arena, sweep->processes.count * sizeof(*build->holders));
	if (!build->holders)
		return;
	for (size_t i = 0; i < sweep->processes.count; i++)
		build->holders[i].process = &sweep->processes.at[i];
	/* KFD's PIDs are the host's. */
	FOR_EACH (use, build->registry->kfd_processes.uses) {
		struct holder *holder =
			sweep->blindness == BLIND_PID_NAMESPACE ? NULL : find_holder(build, use->pid);

		if (holder)
			*PUSH(build->arena, holder->kfd) = use;
	}
	FOR_EACH (client, sweep->clients) {
		const struct device *device = device_of(build->snapshot, client);
		const char *address = device ? device->address
					     : clean_name(build->arena, client->address[0] ? client->address
											   : client->driver);

		*PUSH(build->arena, descriptors) =
			(struct descriptor){ client, &build->holders[client->process], device, address };
	}
	for (size_t i = 0; i < sweep->processes.count; i++) {
		size_t end = first;

		while (end < descriptors.count && descriptors.at[end].client->process == i)
			end++;
		fill_gaps(build, &build->holders[i], end > first ? descriptors.at + first : NULL,
			  end - first);
		first = end;
	}
	SORT(descriptors, by_client_then_owner);
	FOR_EACH (descriptor, descriptors)
		if (after(descriptor->client->node, "nvidia"))
			hold_stray_node(build, descriptor);
		else if (*descriptor->address &&
			 (descriptor == descriptors.at || descriptor->client->id < 0 ||
			  by_client(descriptor - 1, descriptor)))
			hold_client(build, descriptor);
}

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

/* Those of one process follow each other. */
struct descriptors {
	struct descriptor *at;
	size_t count;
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

static bool has_node(const struct device *device, const char *node)
{
	return equal(device->render_node, node) || equal(device->card ?: "", node);
}

/* In a tree a node may go by a container's name for it, so the address decides. Partitions share theirs. */
static const struct device *device_of(const struct build *build, const struct client_record *client)
{
	const struct device *by_address = device_at(build, client->address), *by_node = NULL;

	if (by_address && has_node(by_address, client->node))
		return by_address;
	FOR_EACH (device, build->snapshot->devices)
		if (has_node(device, client->node))
			by_node = device;
	return !client->address[0] || (by_node && after(by_node->address, "amdgpu_xcp")) ? by_node
											 : by_address;
}

static void hold(struct build *build, struct holder *holder, struct use use)
{
	if (applies(use.bytes))
		*PUSH(build->arena, holder->clients) = use;
}

static void hold_unknown(struct build *build, struct holder *holder, const struct device *device,
			 struct reading why, enum region except)
{
	if (!applies(why))
		return;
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

/* Whether it may hold memory that fill_gaps() has no regions for. A card that only drives a display holds
 * none. */
static bool is_untold(const struct build *build, const struct descriptor *descriptor)
{
	if (descriptor->device)
		return !descriptor->device->regions.count;
	return !after(descriptor->client->node, "card") || !all_listed(build->snapshot);
}

static void hold_client(struct build *build, const struct descriptor *descriptor)
{
	const struct client_record *client = descriptor->client;
	const struct device *device = descriptor->device;
	struct reading identified = device ? device->state : build->snapshot->devices_state;
	enum region own = device && is_amdgpu(device) && device->kind == KIND_INTEGRATED ? REGION_CARVEOUT
											 : REGION_VRAM;

	if (device && is_nvidia(device)) /* NVML's figure has it all */
		return;
	if (is_unknown(client->state) && is_untold(build, descriptor))
		hold(build, descriptor->holder,
		     (struct use){ descriptor->address, REGION_GTT, client->state });
	hold(build, descriptor->holder,
	     (struct use){ descriptor->address, REGION_GTT, client->system.resident, client->system.shared,
			   client->in_shmem });
	/* What amdgpu calls VRAM may be a carve-out, and only the device can tell. */
	if (equal(client->driver, "amdgpu") && is_unknown(identified) &&
	    identified.reason != REASON_NO_DEVICE)
		hold(build, descriptor->holder, (struct use){ descriptor->address, own, identified });
	else
		hold(build, descriptor->holder,
		     (struct use){ descriptor->address, own, client->device.resident,
				   client->device.shared });
}

/* One figure for each process and GPU: a later one takes the place of the earlier. */
static void hold_vram(struct build *build, struct holder *holder, const struct device *device,
		      struct reading bytes)
{
	struct uses *held = &holder->clients;

	if (held->count && held->at[held->count - 1].device == device->address)
		held->count--;
	hold(build, holder, (struct use){ device->address, REGION_VRAM, bytes });
}

/* Where NVML's list is whole, a process that only has the GPU open, as we do ourselves, is no holder. */
static void hold_nvidia(struct build *build, const struct device *device, struct descriptors descriptors)
{
	struct nvml_gpu gpu = nvml_gpu_of(build, device);

	if (is_unknown(gpu.listed)) {
		for (size_t i = 0; i < build->registry->sweep.processes.count; i++)
			if (is_unknown(build->holders[i].process->descriptors))
				hold_vram(build, &build->holders[i], device,
					  build->holders[i].process->descriptors);
		FOR_EACH (descriptor, descriptors)
			if (descriptor->device == device || may_be_node_of(build, descriptor->client, device))
				hold_vram(build, descriptor->holder, device, gpu.listed);
	}
	FOR_EACH (use, gpu.uses) {
		struct holder *holder = find_holder(build, use->pid);

		if (holder)
			hold_vram(build, holder, device, use->bytes);
	}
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

/* What the descriptors of each process leave untold of a device. */
static void fill_gaps(struct build *build, const struct device *device, struct descriptors descriptors)
{
	size_t next = 0;

	for (size_t i = 0; i < build->registry->sweep.processes.count; i++) {
		struct holder *holder = &build->holders[i];
		struct reading why = is_unknown(holder->process->descriptors) ? holder->process->descriptors
									      : INAPPLICABLE;
		bool told = false;

		for (; next < descriptors.count && descriptors.at[next].holder == holder; next++) {
			if (descriptors.at[next].device != device)
				continue;

			struct reading state = descriptors.at[next].client->state;

			told |= is_known(state);
			if (is_unknown(state))
				why = state;
		}
		if (told)
			hold_unknown(build, holder, device, why, REGION_COUNT);
		else
			hold_without_fdinfo(build, holder, device, why);
	}
}

/* For a device that is no listed GPU. */
static const char *stray_name(const struct client_record *client)
{
	if (client->address[0])
		return client->address;
	return client->driver[0] ? client->driver : client->node;
}

void build_holders(struct build *build)
{
	const struct sweep *sweep = &build->registry->sweep;
	struct descriptors descriptors = { 0 };

	build->holders = arena_alloc(build->arena, sweep->processes.count * sizeof(*build->holders));
	if (!build->holders)
		return;
	for (size_t i = 0; i < sweep->processes.count; i++)
		build->holders[i].process = &sweep->processes.at[i];
	for (size_t i = 0; i < sweep->processes.count; i++)
		build->holders[i].starter = find_holder(build, sweep->processes.at[i].started_by);
	/* KFD's PIDs are the host's. */
	FOR_EACH (use, build->registry->kfd_processes.uses) {
		struct holder *holder =
			sweep->blindness == BLIND_PID_NAMESPACE ? NULL : find_holder(build, use->pid);

		if (holder)
			*PUSH(build->arena, holder->kfd) = use;
	}
	FOR_EACH (client, sweep->clients) {
		const struct device *device = device_of(build, client);
		const char *address = device ? device->address : unique_address(build, stray_name(client));

		*PUSH(build->arena, descriptors) =
			(struct descriptor){ client, &build->holders[client->process], device, address };
	}
	FOR_EACH (device, build->snapshot->devices)
		if (is_nvidia(device))
			hold_nvidia(build, device, descriptors);
		else
			fill_gaps(build, device, descriptors);
	SORT(descriptors, by_client_then_owner);
	FOR_EACH (descriptor, descriptors)
		if (after(descriptor->client->node, "nvidia"))
			hold_stray_node(build, descriptor);
		else if (descriptor == descriptors.at || descriptor->client->id < 0 ||
			 by_client(descriptor - 1, descriptor))
			hold_client(build, descriptor);
}

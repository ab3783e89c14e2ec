/* KFD, the kernel's side of ROCm: each GPU's queue slots, and who has queues open. */
#include "collectors/kfd.h"

#include "collectors/base/text.h"

#include <stdio.h>

#define NODES "class/kfd/kfd/topology/nodes"
#define QUEUE_COMPUTE 0 /* the other values of the kernel's enum have moved between versions */

static struct reading property(const char *properties, const char *key)
{
	struct reading value = parse_count(line_after(properties, key), "");

	/* Older kernels print fewer keys. */
	return value.reason == REASON_ABSENT ? unknown(REASON_UNSUPPORTED) : value;
}

struct reading kfd_parse_node(const char *properties, struct kfd_node *node)
{
	struct reading simds = property(properties, "simd_count ");

	if (!is_known(simds))
		return unknown(REASON_MALFORMED);
	if (simds.value == 0)
		return known(0);

	struct reading per_unit = property(properties, "simd_per_cu ");
	struct reading location = property(properties, "location_id "),
		       domain = property(properties, "domain ");

	node->render_minor = property(properties, "drm_render_minor ");
	node->target = property(properties, "gfx_target_version ");
	node->slots = property(properties, "num_cp_queues ");
	node->compute_units = is_false(per_unit) ? unknown(REASON_IMPLAUSIBLE) : per_unit;
	if (is_true(per_unit))
		node->compute_units = known(simds.value / per_unit.value);
	if (!is_true(node->render_minor) && is_known(location))
		snprintf(node->address, sizeof(node->address), "%04x:%02x:%02x.%x",
			 is_known(domain) ? (unsigned)domain.value : 0, (unsigned)location.value >> 8 & 0xff,
			 (unsigned)location.value >> 3 & 0x1f, (unsigned)location.value & 7);
	return known(1);
}

static struct reading read_node(struct run *run, const char *number, struct kfd_node *node)
{
	struct text text = read_file(run->files, ROOT_SYS | FILE_KEEP, NODES "/%s/properties", number);
	struct reading is_gpu = text.error ? unreadable(text.error) : kfd_parse_node(text.data, node);

	if (!is_true(is_gpu))
		return is_gpu;
	node->gpu_id = read_count(run->files, ROOT_SYS | FILE_KEEP, NODES "/%s/gpu_id", number);
	text = read_file(run->files, ROOT_SYS | FILE_KEEP, NODES "/%s/mem_banks/0/properties", number);
	node->pool_bytes = text.error ? unreadable(text.error) : property(text.data, "size_in_bytes ");
	return is_gpu;
}

static void read_topology(struct run *run, void *result)
{
	struct kfd_topology *topology = result;
	struct names numbers = read_folder(run->files, run->arena, ROOT_SYS, NODES);

	topology->state = numbers.error ? reading_optional(unreadable(numbers.error)) : known(1);
	FOR_EACH (number, numbers.list) {
		struct kfd_node node = { 0 };
		struct reading is_gpu = read_node(run, *number, &node);

		if (is_true(is_gpu))
			*PUSH(run->arena, topology->nodes) = node;
		else if (is_unknown(is_gpu))
			topology->state = is_gpu;
	}
}

/* This process's entry for a GPU. Its entries start at `first`. */
static struct kfd_use *use_of(struct run *run, struct kfd_processes *processes, size_t first, int pid,
			      int64_t gpu_id)
{
	for (size_t i = first; i < processes->uses.count; i++)
		if (processes->uses.at[i].gpu_id == gpu_id)
			return &processes->uses.at[i];

	struct kfd_use *use = PUSH(run->arena, processes->uses);

	*use = (struct kfd_use){ .pid = pid, .gpu_id = gpu_id };
	return use;
}

/* A process or queue that has gone since it was listed is no failure. */
static void note_failure(struct kfd_processes *processes, struct reading reading)
{
	if (is_unknown(reading_optional(reading)))
		processes->state = reading;
}

static void read_queues(struct run *run, struct kfd_processes *processes, size_t first, int pid,
			const char *folder)
{
	struct names queues = read_folder(run->files, run->arena, ROOT_SYS, "%s/queues", folder);

	note_failure(processes, unreadable(queues.error));
	FOR_EACH (queue, queues.list) {
		struct reading type =
			read_count(run->files, ROOT_SYS | FILE_KEEP, "%s/queues/%s/type", folder, *queue);

		note_failure(processes, type);
		if (!is_known(type) || type.value != QUEUE_COMPUTE)
			continue;

		struct reading gpu_id =
			read_count(run->files, ROOT_SYS | FILE_KEEP, "%s/queues/%s/gpuid", folder, *queue);

		note_failure(processes, gpu_id);
		if (is_known(gpu_id))
			use_of(run, processes, first, pid, gpu_id.value)->queues++;
	}
}

static void read_process(struct run *run, struct kfd_processes *processes, int pid)
{
	const char *folder = arena_printf(run->arena, KFD_PROCESSES "/%d", pid);
	struct names entries = read_folder(run->files, run->arena, ROOT_SYS, "%s", folder);
	size_t first = processes->uses.count;

	note_failure(processes, unreadable(entries.error));
	read_queues(run, processes, first, pid, folder);
	FOR_EACH (entry, entries.list) {
		int gpu_id = numbered(*entry, "vram_");

		if (gpu_id >= 0)
			use_of(run, processes, first, pid, gpu_id)->device_bytes =
				read_count(run->files, ROOT_SYS | FILE_KEEP, "%s/%s", folder, *entry);
		if (numbered(*entry, "context_") >= 0)
			read_queues(run, processes, first, pid,
				    arena_printf(run->arena, "%s/%s", folder, *entry));
	}
}

static void read_processes(struct run *run, void *result)
{
	struct kfd_processes *processes = result;
	struct names pids = read_folder(run->files, run->arena, ROOT_SYS, KFD_PROCESSES);

	processes->state = pids.error ? reading_optional(unreadable(pids.error)) : known(1);
	FOR_EACH (pid, pids.list)
		if (numbered(*pid, "") > 0)
			read_process(run, processes, numbered(*pid, ""));
}

const struct collector kfd_collector = {
	.name = "kfd",
	.help = "ROCm's queue slots and open compute queues",
	.sources =
		(const struct source[]){
			{ read_topology, FILLS_HOST(kfd_topology, 1) },
			{ read_processes, FILLS_HOST(kfd_processes, 1) },
			{ 0 },
		},
};

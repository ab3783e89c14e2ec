#include "collectors/nvidia_nodes.h"

#include "collectors/base/text.h"

#include <limits.h>

#define GPUS "driver/nvidia/gpus"

bool pci_sleeps(struct run *run, const char *address)
{
	return after(read_file(run->files, ROOT_SYS, "bus/pci/devices/%s/power/runtime_status", address).data,
		     "suspend");
}

/* To write this file the driver may ask the GPU, so it is read once, and not from one that sleeps. */
static int minor_of(struct run *run, const struct nvidia_node_cache *cache, const char *address)
{
	for (size_t i = 0; i < cache->count; i++)
		if (equal(cache->nodes[i].address, address))
			return cache->nodes[i].minor;
	if (pci_sleeps(run, address))
		return -1;

	struct text text = read_file(run->files, ROOT_PROC, GPUS "/%s/information", address);
	struct reading minor = parse_count(line_after(text.data, "Device Minor:"), "");

	return is_known(minor) && minor.value <= INT_MAX ? (int)minor.value : -1;
}

void read_nvidia_nodes(struct run *run, void *result)
{
	struct nvidia_node_cache *cache = run->state;
	struct nvidia_nodes *nodes = result;
	struct names addresses = read_folder(run->files, run->arena, ROOT_PROC, GPUS);

	/* A lone GPU needs no telling apart. */
	if (addresses.list.count > 1) {
		FOR_EACH (address, addresses.list) {
			struct nvidia_node node = { .minor = minor_of(run, cache, *address) };

			COPY(node.address, *address);
			if (node.minor >= 0 && nodes->list.count < NVIDIA_GPUS_MAX)
				*PUSH(run->arena, nodes->list) = node;
		}
	}
	cache->count = 0;
	FOR_EACH (node, nodes->list)
		cache->nodes[cache->count++] = *node;
}

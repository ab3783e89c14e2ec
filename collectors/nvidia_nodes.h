/* What NVIDIA's driver tells without its library. */
#pragma once

#include "collectors/base/source.h"

struct nvidia_node_cache {
	struct nvidia_node nodes[NVIDIA_GPUS_MAX];
	size_t count;
};

/* A source that fills a struct nvidia_nodes. Its state is the cache above. */
void read_nvidia_nodes(struct run *run, void *result);

/* Whether the PCI device is runtime-suspended, or about to be. */
bool pci_sleeps(struct run *run, const char *address);

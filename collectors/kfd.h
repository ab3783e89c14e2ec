#pragma once

#include "collectors/base/source.h"

#define KFD_PROCESSES "class/kfd/kfd/proc"

/* Parses a topology node's `properties`. Returns 1 for a GPU and 0 for a CPU. */
struct reading kfd_parse_node(const char *properties, struct kfd_node *node);

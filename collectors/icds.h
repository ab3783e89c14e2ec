#pragma once

#include "collectors/base/files.h"
#include "collectors/base/records.h"

/* The Vulkan drivers that have a manifest in the loader's usual folders below `top`, a folder in the root. */
struct icds icds_read(struct reader *files, enum root root, const char *top);

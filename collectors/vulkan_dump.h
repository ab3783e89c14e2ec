#pragma once

#include "collectors/base/registry.h"

#define VULKAN_DUMP_MAX_BYTES (16 * MIB)

/* Parses what `vulkaninfo` prints, from version 1.1 on. Software devices are left out. Changes `text`. */
void vulkan_dump_parse(char *text, struct arena *arena, struct vulkan_probe *probe);

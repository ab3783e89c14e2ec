#pragma once

#include "collectors/base/registry.h"

#define VULKAN_DUMP_MAX_BYTES (16 * MIB)

/*
 * Parses what `vulkaninfo` prints, from version 1.1 on. Software devices are left out. Changes `text`, which
 * has a NUL after its `size` bytes. Returns NULL, or why the probe is malformed.
 */
const char *vulkan_dump_parse(char *text, size_t size, struct arena *arena, struct vulkan_probe *probe);

/* Takes a terminal's colours and other escape sequences out of a line, and returns it. */
char *strip_escapes(char *line);

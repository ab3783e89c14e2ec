#pragma once

#include "collectors/base/buffer.h"
#include "exporter/config.h"

/* As YAML, with no token file and no host's name. */
void saved_config_write(const struct config *config, struct buffer *out);

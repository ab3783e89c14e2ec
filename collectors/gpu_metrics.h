#pragma once

#include "collectors/base/sensor_records.h"

#include <stddef.h>

/* Decodes amdgpu's gpu_metrics from any bytes. Unless `table` comes back known, nothing else applies. */
struct sensors gpu_metrics_decode(const void *data, size_t size);

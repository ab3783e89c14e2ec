/* What NVIDIA's library tells. */
#pragma once

#include "collectors/base/records.h"

struct nvml {
	struct reading state;
};

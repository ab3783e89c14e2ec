/* NVML's answers as a file of a capture. docs/nvidia.md has the format. */
#pragma once

#include "collectors/base/source.h"

void nvml_save(struct run *run, const struct nvml_gpus *gpus);

/* Fills the state and the list. */
void nvml_replay(struct run *run, struct nvml_gpus *gpus);

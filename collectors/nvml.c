#include "collectors/base/source.h"

const struct collector nvml_collector = {
	.name = "nvml",
	.help = "VRAM and holders of NVIDIA GPUs; opens them",
	.opt_in = true,
	.sources = (const struct source[]){ { 0 } },
};

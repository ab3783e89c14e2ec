#include "collectors/base/source.h"

const struct collector sensors_collector = {
	.name = "sensors",
	.help = "load, temperature, power, clocks and throttling of AMD GPUs",
	.opt_in = false,
	.sources = (const struct source[]){ { 0 } },
};

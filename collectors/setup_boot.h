#pragma once

#include "collectors/base/source.h"

/* Fills `boot` and `parameters`. Nothing else of the kernel's command line is kept. */
void read_boot_parameters(struct run *run, struct host_setup *setup);

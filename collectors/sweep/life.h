#pragma once

#include "collectors/base/files.h"

/* From /proc/PID/stat. A tree may lack the file, and then every process has the same. */
struct life {
	bool over; /* it has exited or is exiting, or is a kernel thread, and holds nothing either way */
	bool in_kernel;
	int parent, threads;
	int64_t started;
};

struct life read_life(struct reader *files, int pid);

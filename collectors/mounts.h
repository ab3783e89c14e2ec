#pragma once

#include "collectors/base/files.h"

/* The ways in which the procfs that we read tells less than the truth about the host. */
struct proc_mounts {
	bool read;
	bool lxcfs;   /* meminfo describes a container */
	bool hidepid; /* other users' processes are not listed */
};

/* A real procfs is looked at once: mountinfo can run to megabytes, and these mounts do not change. */
void proc_mounts_update(struct reader *reader, struct proc_mounts *mounts);

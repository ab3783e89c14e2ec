/* Whether one process is of interest. */
#pragma once

#include "collectors/sweep/cgroup_names.h"
#include "collectors/sweep/listeners.h"

/* A process of interest, and what is remembered of it from scrape to scrape. */
struct watched {
	struct process_record record;
	struct cgroup_record cgroup;
	int task;	 /* the thread whose files are read: its first, unless that has exited */
	int64_t started; /* of that thread, in ticks since boot: with its ID, its identity */
	uint64_t cgroup_hash;
	int64_t named_ns;
	int *fds; /* those that were GPU devices when it was last inspected */
	size_t fd_count;
	struct listening listening;
};

struct inspection {
	struct watched *watched; /* NULL if it is of no interest, or has gone */
	enum reason hidden;	 /* why it could not be looked at; else REASON_NONE */
	bool in_kernel;		 /* a kernel thread, which never opens a file */
	uint64_t links_hash;	 /* of all its descriptors' targets */
};

/* Looks at every descriptor, and brings `last` up to date. With `wanted` the process is of interest anyway.
 */
void process_inspect(struct reader *files, int pid, bool wanted, struct inspection *last);
void inspection_clear(struct inspection *inspection);

/* The last part of a link to a DRM, accel or NVIDIA device, else NULL. */
const char *device_node(const char *target);

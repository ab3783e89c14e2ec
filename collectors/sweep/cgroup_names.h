/* From /proc/PID/cgroup to the workload that a process belongs to. */
#pragma once

#include "collectors/base/files.h"
#include "collectors/base/records.h"

/* What one sweep has read to name its cgroups, so that it reads each file once. Starts zeroed. */
struct name_cache {
	struct json_t *containers; /* see containers.h */
	struct json_t *cgroups;	   /* the paths in sys/fs/cgroup, by their last component */
};

void name_cache_free(struct name_cache *cache); /* leaves it zeroed */

/*
 * `text` is a whole /proc/PID/cgroup, and may be the reader's own last result.
 * The record's path can be followed only if its state is known.
 */
void cgroup_identify(struct reader *reader, struct name_cache *cache, const char *text,
		     struct cgroup_record *cgroup);

/* What a procfs shows of the host's processes. */
#pragma once

#include "collectors/base/records.h"
#include "collectors/mounts.h"

struct procfs_view {
	struct proc_mounts mounts;
	enum blindness blindness; /* apart from reads that are denied */
	bool ours;		  /* its PIDs are those of our own namespace */
	bool settled;
};

/* A real procfs is looked at once. */
void procfs_view_update(struct reader *files, struct procfs_view *view);

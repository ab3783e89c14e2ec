#include "collectors/mounts.h"

#include "collectors/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

void proc_mounts_update(struct reader *reader, struct proc_mounts *mounts)
{
	bool live = reader->roots->kernel[ROOT_PROC];
	char proc[PATH_MAX], point[256];

	if (live && mounts->read)
		return;
	/* A host's procfs may be mounted anywhere. A tree describes a machine that has it at /proc. */
	if (!live || !realpath(reader->roots->path[ROOT_PROC], proc))
		COPY(proc, "/proc");

	struct text text = read_file(reader, ROOT_PROC | FILE_LARGE, "self/mountinfo");

	*mounts = (struct proc_mounts){ .read = reason_from_errno(text.error) != REASON_INCOMPLETE };
	for (char *line, *rest = text.data; (line = strsep(&rest, "\n"));) {
		const char *type = strstr(line, " - ");
		const char *below =
			type && sscanf(line, "%*s %*s %*s %*s %255s", point) == 1 ? after(point, proc) : NULL;

		if (below && equal(below, "/meminfo"))
			mounts->lxcfs = after(type, " - fuse.lxcfs ") != NULL;
		if (below && !*below)
			mounts->hidepid = strstr(line, "hidepid=") && !strstr(line, "hidepid=0") &&
					  !strstr(line, "hidepid=off");
	}
}

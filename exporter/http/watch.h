/* Tells whether files have changed, when asked, so that nothing wakes an idle exporter. */
#pragma once

#include "collectors/base/arena.h"

#include <stdint.h>

struct stamp {
	int64_t device, inode, size, changed_seconds, changed_ns;
};

struct watched_file {
	const char *path;
	struct stamp stamp;
};

/* Starts zeroed. */
struct watch {
	struct arena arena;
	LIST(struct watched_file) files;
};

/* Before the file is read, so that a write during the reading counts as a change. It may be missing. */
void watch_add(struct watch *watch, const char *path);
bool watch_changed(const struct watch *watch);
void watch_free(struct watch *watch); /* leaves it empty */

/* What a process of interest holds now. */
#pragma once

#include "collectors/sweep/process.h"

/* What a round of process_read() calls shares. */
struct round {
	struct reader *files;
	struct arena *arena;
	struct sweep *sweep;
	struct name_cache names;
	LIST(struct node_state) nodes;
	int64_t now_ns;
};

/* Appends its record and its clients to the sweep. False, with nothing appended, if it has gone. */
bool process_read(struct round *round, struct watched *watched);

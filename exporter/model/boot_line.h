/* The kernel parameters that move the ceilings on GTT. `fit` and `doctor` both give them. */
#pragma once

#include "exporter/model/snapshot.h"

struct boot_goal {
	int64_t bytes, page_bytes;
	bool only_raise; /* a ceiling that is higher stays */
};

/* Those that make `goal.bytes` both the TTM limit and the GTT size. Empty if none is needed. */
const char *boot_line(struct arena *arena, const struct snapshot *snapshot, struct boot_goal goal);

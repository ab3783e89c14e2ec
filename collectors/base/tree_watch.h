/*
 * The kernel fails a read of a file that has gone, but in a tree of plain files every path would have to be
 * looked up again on every scrape. inotify tells when that is not needed. Contents are always read afresh.
 */
#pragma once

#include "collectors/base/roots.h"

#include <stdbool.h>
#include <stdint.h>

/* In what a look-up of one path found. Starts zeroed. */
struct trust {
	uint64_t shape;
	enum { TRUST_REFUSED, TRUST_WATCHED, TRUST_SURE } level;
};

/* From the start of a round until tree_check(), nothing is trusted. */
void tree_doubt(void);
void tree_check(const struct roots *roots); /* also follows a root that has been swapped */

/* A number that stands while no name on a watched path changes; 0 while the tree is not steady. */
uint64_t tree_shape(void);

bool is_trusted(const struct trust *trust);

/* After each look-up. The first starts the watch, so only the second can be trusted. */
void trust_gain(struct trust *trust, int root_fd, const char *path);

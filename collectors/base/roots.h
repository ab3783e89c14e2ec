/* The folders that every read is relative to: the live machine's, or a tree that stands in. */
#pragma once

#include <stdbool.h>

enum root { ROOT_FS, ROOT_SYS, ROOT_PROC, ROOT_REPLIES, ROOT_COUNT };

/* Where each root lies inside a whole tree. */
extern const char *const root_folders[ROOT_COUNT];

struct roots {
	const char *path[ROOT_COUNT]; /* ROOT_REPLIES is set only in a replay */
	int fd[ROOT_COUNT];
	bool kernel[ROOT_COUNT];   /* a real sysfs or procfs */
	bool recording;		   /* each reader takes notes, for a capture */
	const struct saved *saved; /* in the replay of a capture; its answers come before the tree's */
};

/* Opens each root once, so that it stays within reach after privileges are dropped. */
int roots_open(struct roots *roots);

/* Follows a tree that has been created or swapped since. True if there was one. */
bool roots_reopen(const struct roots *roots);

bool root_may_move(const struct roots *roots, enum root root);
void roots_close(struct roots *roots);

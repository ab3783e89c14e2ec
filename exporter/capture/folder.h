/* The folder that a capture goes into. Nothing is overwritten, and no link in it is followed. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct folder {
	int fd;
	uid_t uid; /* of whoever ran sudo; else -1 */
	gid_t gid;
};

/* Each returns 0 or a negative errno. */

/* Makes it, or takes an empty one, and closes it to others. */
int folder_open(struct folder *folder, const char *path);

/* Makes a file and the folders above it. The path has no empty, `.` or `..` part. */
int folder_write(const struct folder *folder, const char *path, const char *data, size_t size);

/* Adds to a file that folder_write() made at the top. */
int folder_append(const struct folder *folder, const char *name, const char *data, size_t size);

/* Gives a folder that is complete to whoever ran sudo. */
int folder_hand_over(const struct folder *folder);

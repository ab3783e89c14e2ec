#include "exporter/http/watch.h"

#include <string.h>
#include <sys/stat.h>

/* Links are followed, so Kubernetes's swap of a folder shows as another inode. */
static struct stamp stamp_of(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return (struct stamp){ 0 };
	return (struct stamp){ status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
			       status.st_ctim.tv_nsec };
}

void watch_add(struct watch *watch, const char *path)
{
	struct watched_file file = { arena_string(&watch->arena, path), stamp_of(path) };

	*PUSH(&watch->arena, watch->files) = file;
}

bool watch_changed(const struct watch *watch)
{
	FOR_EACH (file, watch->files) {
		struct stamp now = stamp_of(file->path);

		if (memcmp(&now, &file->stamp, sizeof(now)) != 0)
			return true;
	}
	return watch->arena.failed;
}

void watch_free(struct watch *watch)
{
	arena_free(&watch->arena);
	*watch = (struct watch){ 0 };
}

#include "collectors/base/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

const char *const root_folders[ROOT_COUNT] = {
	[ROOT_FS] = ".",
	[ROOT_SYS] = "sys",
	[ROOT_PROC] = "proc",
	[ROOT_REPLIES] = "servers",
};

static int open_folder(const char *path)
{
	return path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

int roots_open(struct roots *roots)
{
	for (int i = 0; i < ROOT_COUNT; i++) {
		struct statfs filesystem;

		roots->fd[i] = open_folder(roots->path[i]);
		/* Any part of a tree may be missing. Below a non-folder, everything reads as absent. */
		if (roots->fd[i] < 0)
			roots->fd[i] = open("/dev/null", O_PATH | O_CLOEXEC);
		if (roots->fd[i] < 0 || fstatfs(roots->fd[i], &filesystem) < 0)
			return -errno;
		roots->kernel[i] = filesystem.f_type == SYSFS_MAGIC || filesystem.f_type == PROC_SUPER_MAGIC;
	}
	return 0;
}

bool root_may_move(const struct roots *roots, enum root root)
{
	return !roots->kernel[root] && roots->path[root] && strcmp(roots->path[root], "/") != 0;
}

static bool has_moved(const struct roots *roots, enum root root)
{
	struct stat named, held;

	return root_may_move(roots, root) && stat(roots->path[root], &named) == 0 &&
	       (fstat(roots->fd[root], &held) < 0 || named.st_ino != held.st_ino ||
		named.st_dev != held.st_dev);
}

bool roots_reopen(const struct roots *roots)
{
	bool moved = false;

	for (int i = 0; i < ROOT_COUNT; i++) {
		int fd = has_moved(roots, i) ? open_folder(roots->path[i]) : -1;

		if (fd < 0)
			continue;
		/* In place, so that a read on another thread sees the old tree or the new one. */
		dup3(fd, roots->fd[i], O_CLOEXEC);
		close(fd);
		moved = true;
	}
	return moved;
}

void roots_close(struct roots *roots)
{
	for (int i = 0; i < ROOT_COUNT; i++)
		close(roots->fd[i]);
}

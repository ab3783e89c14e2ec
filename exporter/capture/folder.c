#include "exporter/capture/folder.h"

#include "collectors/base/files.h"
#include "collectors/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define FILE_FLAGS (O_WRONLY | O_NOFOLLOW | O_CLOEXEC)

static int require_empty(int fd)
{
	struct dirent **entries;
	int count = scandirat(fd, ".", &entries, NULL, NULL);

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return count > 2 ? -ENOTEMPTY : 0;
}

static int sudo_id(const char *variable)
{
	return geteuid() == 0 ? numbered(getenv(variable) ?: "", "") : -1;
}

int folder_open(struct folder *folder, const char *path)
{
	*folder = (struct folder){ -1, sudo_id("SUDO_UID"), sudo_id("SUDO_GID") };
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return -errno;
	folder->fd = open(path, FOLDER_FLAGS);
	if (folder->fd < 0)
		return -errno;
	return require_empty(folder->fd) ?: fchmod(folder->fd, 0700) < 0 ? -errno : 0;
}

static int give(const struct folder *folder, int fd)
{
	return folder->uid != (uid_t)-1 && fchown(fd, folder->uid, folder->gid) < 0 ? -errno : 0;
}

int folder_hand_over(const struct folder *folder)
{
	return give(folder, folder->fd);
}

static int fill_and_close(const struct folder *folder, int fd, const char *data, size_t size)
{
	int error = fd < 0 ? -errno : give(folder, fd);

	for (size_t done = 0; !error && done < size;) {
		ssize_t written = write(fd, data + done, size - done);

		if (written < 0)
			error = -errno;
		else
			done += written;
	}
	return fd >= 0 && close(fd) < 0 && !error ? -errno : error;
}

/* Makes it if need be. Returns its descriptor or a negative errno. */
static int enter(const struct folder *folder, int at, const char *name)
{
	int fd = openat(at, name, FOLDER_FLAGS);

	if (fd >= 0)
		return fd;
	if (errno != ENOENT || mkdirat(at, name, 0700) < 0 || (fd = openat(at, name, FOLDER_FLAGS)) < 0)
		return -errno;

	int error = give(folder, fd);

	if (error)
		close(fd);
	return error ?: fd;
}

int folder_write(const struct folder *folder, const char *path, const char *data, size_t size)
{
	CLEANUP(close_fd) int inner = -1;
	int at = folder->fd;

	for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
		char name[NAME_MAX + 1];

		text_copy(name, slash - path < NAME_MAX ? slash - path + 1 : NAME_MAX + 1, path);
		at = enter(folder, at, name);
		if (at < 0)
			return at;
		close_fd(&inner);
		inner = at;
	}
	return fill_and_close(folder, openat(at, path, FILE_FLAGS | O_CREAT | O_EXCL, 0600), data, size);
}

int folder_append(const struct folder *folder, const char *name, const char *data, size_t size)
{
	return fill_and_close(folder, openat(folder->fd, name, FILE_FLAGS | O_APPEND), data, size);
}

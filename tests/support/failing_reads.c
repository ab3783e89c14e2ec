/*
 * Makes a file or folder that is already open behave as the kernel's can. The mode says how: set-user-ID with
 * the sticky bit has vanished, and set-user-ID with set-group-ID hangs until the mode changes.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

static bool has_marks(int fd, mode_t marks)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (status.st_mode & marks) == marks;
}

static bool fails(int fd, int error)
{
	while (has_marks(fd, S_ISUID | S_ISGID))
		usleep(2000);
	if (!has_marks(fd, S_ISUID | S_ISVTX))
		return false;
	errno = error;
	return true;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	return fails(fd, ENODEV) ? -1 : REAL(read)(fd, buf, nbytes);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	return fails(fd, ENODEV) ? -1 : REAL(pread)(fd, buf, nbytes, offset);
}

ssize_t getdents64(int fd, void *buffer, size_t length)
{
	return fails(fd, ENOENT) ? -1 : REAL(getdents64)(fd, buffer, length);
}

#include "collectors/base/files.h"

#include "collectors/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define FIRST_READ_BYTES 256
#define FOLDER_MAX_ENTRIES (4 << 20) /* the kernel's ceiling on PIDs */

struct kept_file {
	char *path;
	enum root root;
	int fd;
	struct stat identity;
	bool used;
};

/* Declares `path` from the arguments of a printf-like function. One that is too long names nothing. */
#define FORMAT_PATH(path, format)                                                                            \
	char path[PATH_MAX];                                                                                 \
	va_list arguments;                                                                                   \
	va_start(arguments, format);                                                                         \
	if (vsnprintf(path, sizeof(path), format, arguments) >= (int)sizeof(path))                           \
		(path)[0] = '\0';                                                                            \
	va_end(arguments)

void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static int root_fd(const struct reader *reader, unsigned how)
{
	return reader->roots->fd[how & ROOT_MASK];
}

/*
 * A short read ends a plain or sysfs file, which saves a call. procfs hands out about a page at a
 * time, and a pipe whatever it has, so `short_end` says below what size a short read is the end.
 */
static int read_all(int fd, bool rewind, size_t limit, size_t short_end, struct buffer *out)
{
	for (off_t offset = 0;;) {
		if (!buffer_reserve(out, FIRST_READ_BYTES))
			return ENOMEM;

		size_t room = out->capacity - out->size - 1;
		ssize_t got = rewind ? pread(fd, out->data + out->size, room, offset)
				     : read(fd, out->data + out->size, room);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return errno;
		out->size += got;
		offset += got;
		if ((size_t)offset > limit)
			return EFBIG;
		if (got == 0 || ((size_t)got < room && (size_t)got < short_end))
			return 0;
	}
}

int read_path(const char *path, size_t limit, struct buffer *out)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : -read_all(fd, false, limit, 0, out);
}

static int read_contents(struct reader *reader, unsigned how, int fd, bool rewind)
{
	buffer_clear(&reader->scratch);
	if (how & FILE_LARGE)
		return read_all(fd, rewind, LARGE_FILE_MAX_BYTES, 0, &reader->scratch);
	return read_all(fd, rewind, FILE_MAX_BYTES, 2 * KIB, &reader->scratch);
}

static struct kept_file *find_kept(struct reader *reader, enum root root, const char *path)
{
	/* A source reads its files in the same order each round, so the first try is the one. */
	for (size_t tries = 0; tries < reader->kept_count; tries++) {
		struct kept_file *file = &reader->kept[reader->kept_next++ % reader->kept_count];

		if (file->root == root && equal(file->path, path))
			return file;
	}
	return NULL;
}

static void drop_kept(struct reader *reader, struct kept_file *file)
{
	close(file->fd);
	free(file->path);
	*file = reader->kept[--reader->kept_count];
}

/* The kernel fails a read of a file that has gone. A plain file that was replaced reads on as it was. */
static bool still_named(const struct reader *reader, const struct kept_file *file)
{
	struct stat now;

	if (reader->roots->kernel[file->root])
		return true;
	return fstatat(reader->roots->fd[file->root], file->path, &now, 0) == 0 &&
	       now.st_ino == file->identity.st_ino && now.st_dev == file->identity.st_dev &&
	       now.st_mode == file->identity.st_mode;
}

static bool keep(struct reader *reader, enum root root, const char *path, int fd)
{
	struct kept_file file = { .root = root, .fd = fd, .used = true };
	struct rlimit limit;

	/* Half of the descriptors stay free for connections and one-off reads. */
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || (rlim_t)fd >= limit.rlim_cur / 2)
		return false;
	if (fstat(fd, &file.identity) < 0 || !S_ISREG(file.identity.st_mode))
		return false;

	struct kept_file *larger = reallocarray(reader->kept, reader->kept_count + 1, sizeof(*larger));

	if (!larger)
		return false;
	reader->kept = larger;
	file.path = strdup(path);
	if (!file.path)
		return false;
	reader->kept[reader->kept_count++] = file;
	return true;
}

static bool is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static int fetch(struct reader *reader, unsigned how, const char *path)
{
	struct kept_file *file = how & FILE_KEEP ? find_kept(reader, how & ROOT_MASK, path) : NULL;

	if (file) {
		file->used = true;
		if (still_named(reader, file) && read_contents(reader, how, file->fd, true) == 0)
			return 0;
		drop_kept(reader, file);
	}

	int wary = how & FILE_FOREIGN ? O_NOFOLLOW | O_NONBLOCK : 0;
	int fd = openat(root_fd(reader, how), path, O_RDONLY | O_CLOEXEC | O_NOCTTY | wary);

	if (fd < 0)
		return errno;

	int error = wary && !is_regular(fd) ? EBADF : read_contents(reader, how, fd, false);

	if (error || !(how & FILE_KEEP) || !keep(reader, how & ROOT_MASK, path, fd))
		close(fd);
	return error;
}

static struct text scratch_text(struct reader *reader, int error)
{
	if (error)
		buffer_clear(&reader->scratch);
	return (struct text){ buffer_text(&reader->scratch), reader->scratch.size, error };
}

static struct text read_text(struct reader *reader, unsigned how, const char *path)
{
	struct buffer *scratch = &reader->scratch;
	int error = fetch(reader, how, path);

	if (!error && !(how & FILE_BINARY)) {
		/* Tools that copy sysfs pad each file to its nominal size. */
		while (scratch->size && scratch->data[scratch->size - 1] == '\0')
			scratch->size--;
		if (memchr(scratch->data, '\0', scratch->size))
			error = EILSEQ;
	}
	return scratch_text(reader, error);
}

struct text read_file(struct reader *reader, unsigned how, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return read_text(reader, how, path);
}

struct reading text_count(struct text text)
{
	if (text.error)
		return unreadable(text.error);

	const char *line = trim(text.data);

	return strchr(line, '\n') ? unknown(REASON_MALFORMED) : parse_count(line, "");
}

struct reading read_count(struct reader *reader, unsigned how, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return text_count(read_text(reader, how, path));
}

struct text read_link(struct reader *reader, unsigned how, const char *format, ...)
{
	struct buffer *scratch = &reader->scratch;

	FORMAT_PATH(path, format);
	buffer_clear(scratch);
	if (!buffer_reserve(scratch, PATH_MAX))
		return scratch_text(reader, ENOMEM);

	ssize_t size = readlinkat(root_fd(reader, how), path, scratch->data, PATH_MAX);

	scratch->size = size < 0 ? 0 : size;
	return scratch_text(reader, size < 0 ? errno : 0);
}

bool path_exists(struct reader *reader, unsigned how, const char *format, ...)
{
	struct stat status;

	FORMAT_PATH(path, format);
	return fstatat(root_fd(reader, how), path, &status, 0) == 0;
}

int path_access(struct reader *reader, unsigned how, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return faccessat(root_fd(reader, how), path, R_OK | W_OK, AT_EACCESS) < 0 ? errno : 0;
}

/* getdents64 and not readdir, which would add an fstat and a 32 KiB allocation to every listing. */
static int each_entry(int fd, unsigned how, int (*visit)(void *context, const char *name), void *context)
{
	alignas(struct dirent64) char block[8192];
	int error = 0;
	ssize_t got;

	while (!error && (got = getdents64(fd, block, sizeof(block))) != 0) {
		if (got < 0)
			return errno;
		for (ssize_t at = 0; at < got && !error;) {
			const struct dirent64 *entry = (const struct dirent64 *)(block + at);

			if (entry->d_name[0] != '.' &&
			    (!(how & ONLY_FOLDERS) || entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
				error = visit(context, entry->d_name);
			at += entry->d_reclen;
		}
	}
	return error;
}

struct listing {
	struct arena *arena;
	struct names names;
};

static int add_name(void *context, const char *name)
{
	struct listing *listing = context;

	*PUSH(listing->arena, listing->names.list) = arena_string(listing->arena, name);
	if (listing->arena->failed)
		return ENOMEM;
	return listing->names.list.count > FOLDER_MAX_ENTRIES ? EFBIG : 0;
}

struct names read_folder(struct reader *reader, struct arena *arena, unsigned how, const char *format, ...)
{
	struct listing listing = { .arena = arena };

	FORMAT_PATH(path, format);
	CLEANUP(close_fd) int fd = openat(root_fd(reader, how), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	listing.names.error = fd < 0 ? errno : each_entry(fd, how, add_name, &listing);
	return listing.names;
}

struct link_scan {
	int fd;
	void (*visit)(void *context, const char *name, const char *target);
	void *context;
};

static int visit_link(void *context, const char *name)
{
	const struct link_scan *scan = context;
	char target[PATH_MAX];
	ssize_t size = readlinkat(scan->fd, name, target, sizeof(target) - 1);

	if (size < 0)
		return errno == ENOENT || errno == EINVAL || errno == ENAMETOOLONG ? 0 : errno;
	target[size] = '\0';
	scan->visit(scan->context, name, target);
	return 0;
}

int scan_links(struct reader *reader, unsigned how,
	       void (*visit)(void *context, const char *name, const char *target), void *context,
	       const char *format, ...)
{
	FORMAT_PATH(path, format);
	CLEANUP(close_fd) int fd = openat(root_fd(reader, how), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? errno : each_entry(fd, how, visit_link, &(struct link_scan){ fd, visit, context });
}

void reader_tidy(struct reader *reader)
{
	for (size_t i = reader->kept_count; i-- > 0;) {
		if (reader->kept[i].used)
			reader->kept[i].used = false;
		else
			drop_kept(reader, &reader->kept[i]);
	}
	reader->kept_next = 0;
	if (reader->scratch.capacity > FILE_MAX_BYTES)
		buffer_free(&reader->scratch);
}

void reader_close(struct reader *reader)
{
	while (reader->kept_count)
		drop_kept(reader, &reader->kept[reader->kept_count - 1]);
	free(reader->kept);
	buffer_free(&reader->scratch);
	*reader = (struct reader){ .roots = reader->roots };
}

#include "collectors/base/files.h"

#include "collectors/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define FIRST_READ_BYTES 256
#define FOLDER_MAX_ENTRIES (4 << 20) /* the kernel's ceiling on PIDs */
#define FOREIGN_MAX_ENTRIES 4096

static _Atomic uint64_t answered;

static const char *decimal(char *end, int number)
{
	*--end = '\0';
	for (long long rest = llabs(number); rest || !*end; rest /= 10)
		*--end = (char)('0' + rest % 10);
	if (number < 0)
		*--end = '-';
	return end;
}

/*
 * A path that is too long names nothing. %s and %d are done here, because fetching printf's code into a
 * cold cache costs more than ten reads.
 */
static void format_path(char path[static PATH_MAX], const char *format, va_list arguments)
{
	size_t size = 0;

	for (char digits[16]; *format && size < PATH_MAX; format++) {
		if (*format != '%') {
			path[size++] = *format;
			continue;
		}
		if (format[1] != 's' && format[1] != 'd') {
			size += vsnprintf(path + size, PATH_MAX - size, format, arguments);
			break;
		}

		const char *text = *++format == 's'
					   ? va_arg(arguments, const char *)
					   : decimal(digits + sizeof(digits), va_arg(arguments, int));

		while (*text && size < PATH_MAX)
			path[size++] = *text++;
	}
	path[size < PATH_MAX ? size : 0] = '\0';
}

/* Declares `path` from the arguments of a printf-like function. */
#define FORMAT_PATH(path, format)                                                                            \
	char path[PATH_MAX];                                                                                 \
	va_list arguments;                                                                                   \
	va_start(arguments, format);                                                                         \
	format_path(path, format, arguments);                                                                \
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

uint64_t files_answered(void)
{
	return answered;
}

void reader_note(struct reader *reader, unsigned how, struct note note)
{
	answered++;
	starved |= reason_from_errno(note.error) == REASON_INCOMPLETE;
	if (reader->roots->recording)
		notes_add(&reader->notes, how & ROOT_MASK, note);
	if (!(how & (ONLY_FOLDERS | FILE_FOREIGN)))
		keep_answer(&reader->kept, reader->roots, how & ROOT_MASK, note);
}

static const struct note *recall(const struct reader *reader, enum note_kind kind, unsigned how,
				 const char *path)
{
	const struct saved *saved = reader->roots->saved;
	const struct note *note = saved ? notes_find(&saved->notes, kind, how & ROOT_MASK, path) : NULL;

	return note || how & ONLY_FOLDERS ? note : kept_answer(&reader->kept, kind, how & ROOT_MASK, path);
}

/* Puts a saved answer in the scratch buffer, within the limit that the real call has. */
static int repeat(struct reader *reader, const struct note *note, size_t limit)
{
	buffer_clear(&reader->scratch);
	if (note->size > limit)
		return EFBIG;
	buffer_reserve(&reader->scratch, note->size + 1);
	buffer_add(&reader->scratch, note->data, note->size);
	return reader->scratch.failed ? ENOMEM : note->error;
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

static size_t limit_of(unsigned how)
{
	return how & FILE_LARGE	   ? LARGE_FILE_MAX_BYTES
	       : how & FILE_MEDIUM ? MEDIUM_FILE_MAX_BYTES
				   : FILE_MAX_BYTES;
}

static int read_contents(struct reader *reader, unsigned how, int fd, bool rewind)
{
	buffer_clear(&reader->scratch);
	return read_all(fd, rewind, limit_of(how), limit_of(how) > FILE_MAX_BYTES ? 0 : 2 * KIB,
			&reader->scratch);
}

static bool is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static int fetch(struct reader *reader, unsigned how, const char *path)
{
	int kept = how & FILE_KEEP ? kept_file(&reader->kept, reader->roots, how & ROOT_MASK, path) : -1;

	if (kept >= 0 && read_contents(reader, how, kept, true) == 0)
		return 0;
	if (kept >= 0)
		drop_file(&reader->kept, kept);

	int wary = how & FILE_FOREIGN ? O_NOFOLLOW | O_NONBLOCK : 0;
	int fd = openat(root_fd(reader, how), path, O_RDONLY | O_CLOEXEC | O_NOCTTY | wary);

	if (fd < 0)
		return errno;

	int error = wary && !is_regular(fd) ? EBADF : read_contents(reader, how, fd, false);

	if (!error && how & FILE_KEEP)
		keep_file(&reader->kept, how & ROOT_MASK, path, fd);
	else
		close(fd);
	return error;
}

static struct text scratch_text(struct reader *reader, enum note_kind kind, unsigned how, const char *path,
				int error)
{
	reader_note(reader, how,
		    (struct note){ kind, error, path, reader->scratch.data, reader->scratch.size });
	if (error)
		buffer_clear(&reader->scratch);
	return (struct text){ buffer_text(&reader->scratch), reader->scratch.size, error };
}

static struct text read_text(struct reader *reader, unsigned how, const char *path)
{
	struct buffer *scratch = &reader->scratch;
	const struct note *saved = recall(reader, NOTE_READ, how, path);
	int error = saved ? repeat(reader, saved, limit_of(how)) : fetch(reader, how, path);

	if (!error && !(how & FILE_BINARY)) {
		/* Tools that copy sysfs pad each file to its nominal size. */
		while (scratch->size && scratch->data[scratch->size - 1] == '\0')
			scratch->size--;
		if (memchr(scratch->data, '\0', scratch->size))
			error = EILSEQ;
	}
	return scratch_text(reader, NOTE_READ, how, path, error);
}

struct text read_file(struct reader *reader, unsigned how, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return read_text(reader, how, path);
}

struct text read_descriptor(struct reader *reader, int fd)
{
	int error = read_contents(reader, 0, fd, true);

	if (error)
		buffer_clear(&reader->scratch);
	return (struct text){ buffer_text(&reader->scratch), reader->scratch.size, error };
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

	const struct note *saved = recall(reader, NOTE_LINK, how, path);

	if (saved)
		return scratch_text(reader, NOTE_LINK, how, path, repeat(reader, saved, PATH_MAX));
	buffer_clear(scratch);
	if (!buffer_reserve(scratch, PATH_MAX))
		return scratch_text(reader, NOTE_LINK, how, path, ENOMEM);

	ssize_t size = readlinkat(root_fd(reader, how), path, scratch->data, PATH_MAX);

	scratch->size = size < 0 ? 0 : size;
	return scratch_text(reader, NOTE_LINK, how, path, size < 0 ? errno : 0);
}

static int check_path(struct reader *reader, enum note_kind kind, unsigned how, const char *path)
{
	const struct note *saved = recall(reader, kind, how, path);
	struct stat status;
	int error;

	if (saved)
		error = saved->error;
	else if (kind == NOTE_EXISTS)
		error = fstatat(root_fd(reader, how), path, &status, 0) < 0 ? errno : 0;
	else
		error = faccessat(root_fd(reader, how), path, R_OK | W_OK, AT_EACCESS) < 0 ? errno : 0;
	reader_note(reader, how, (struct note){ kind, error, path });
	return error;
}

bool path_exists(struct reader *reader, unsigned how, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return check_path(reader, NOTE_EXISTS, how, path) == 0;
}

int path_access(struct reader *reader, unsigned how, const char *format, ...)
{
	FORMAT_PATH(path, format);
	return check_path(reader, NOTE_ACCESS, how, path);
}

dev_t device_number(struct reader *reader, unsigned how, const char *format, ...)
{
	struct statx status;

	FORMAT_PATH(path, format);
	/* From what is cached, so that a file system that hangs is not asked. */
	if (statx(root_fd(reader, how), path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0 ||
	    !S_ISCHR(status.stx_mode))
		return 0;
	return makedev(status.stx_rdev_major, status.stx_rdev_minor);
}

/* A pass over one folder. */
struct walk {
	struct reader *reader;
	unsigned how;
	const char *path;
	int (*visit)(const struct walk *walk, const char *name); /* returns an errno, or 0 */
	void *context;
	int fd;
	bool noting;
	struct buffer names;
};

static int step(struct walk *walk, const char *name)
{
	if (walk->noting)
		buffer_printf(&walk->names, "%s/", name);
	return walk->visit(walk, name);
}

/* getdents64 and not readdir, which would add an fstat and a 32 KiB allocation to every listing. */
static int each_entry(struct walk *walk)
{
	alignas(struct dirent64) char block[8192];
	int error = 0;
	ssize_t got;

	while (!error && (got = getdents64(walk->fd, block, sizeof(block))) != 0) {
		if (got < 0)
			return errno;
		for (ssize_t at = 0; at < got && !error;) {
			const struct dirent64 *entry = (const struct dirent64 *)(block + at);

			if (entry->d_name[0] != '.' &&
			    (!(walk->how & ONLY_FOLDERS) || entry->d_type == DT_DIR ||
			     entry->d_type == DT_UNKNOWN))
				error = step(walk, entry->d_name);
			at += entry->d_reclen;
		}
	}
	return error;
}

static int each_saved_entry(struct walk *walk, const struct note *saved)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	int error = saved->error;

	for (const char *name, *rest = saved->data; !error && (name = listing_next(&arena, &rest));)
		if (name[0] && name[0] != '.' && strlen(name) <= NAME_MAX)
			error = step(walk, name);
	return arena.failed ? ENOMEM : error;
}

static int walk_folder(struct walk walk)
{
	const struct note *saved = recall(walk.reader, NOTE_LIST, walk.how, walk.path);
	CLEANUP(close_fd)
	int fd =
		saved ? -1
		      : openat(root_fd(walk.reader, walk.how), walk.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error;

	walk.fd = fd;
	walk.noting = walk.reader->roots->recording ||
		      (!saved && keeps_answers(&walk.reader->kept, walk.reader->roots, walk.how & ROOT_MASK));
	if (saved)
		error = each_saved_entry(&walk, saved);
	else
		error = fd < 0 ? errno : each_entry(&walk);
	if (error || (walk.noting && !walk.names.failed))
		reader_note(walk.reader, walk.how,
			    (struct note){ NOTE_LIST, error, walk.path, walk.names.data, walk.names.size });
	walk.reader->notes.arena.failed |= walk.names.failed;
	buffer_free(&walk.names);
	return error;
}

struct listing {
	struct arena *arena;
	struct names names;
};

static int add_name(const struct walk *walk, const char *name)
{
	struct listing *listing = walk->context;

	*PUSH(listing->arena, listing->names.list) = arena_string(listing->arena, name);
	if (listing->arena->failed)
		return ENOMEM;
	return listing->names.list.count >
			       (walk->how & FILE_FOREIGN ? FOREIGN_MAX_ENTRIES : FOLDER_MAX_ENTRIES)
		       ? EFBIG
		       : 0;
}

struct names read_folder(struct reader *reader, struct arena *arena, unsigned how, const char *format, ...)
{
	struct listing listing = { .arena = arena };

	FORMAT_PATH(path, format);
	listing.names.error = walk_folder((struct walk){ reader, how, path, add_name, &listing });
	return listing.names;
}

struct link_scan {
	void (*visit)(void *context, const char *name, const char *target);
	void *context;
};

static int visit_link(const struct walk *walk, const char *name)
{
	const struct link_scan *scan = walk->context;
	char buffer[PATH_MAX];
	struct text target = { buffer };

	/* The long way round is the one that takes notes and looks them up. */
	if (walk->reader->roots->recording || walk->reader->roots->saved || walk->fd < 0) {
		target = read_link(walk->reader, walk->how, "%s/%s", walk->path, name);
	} else {
		ssize_t size = readlinkat(walk->fd, name, buffer, sizeof(buffer) - 1);

		target.error = size < 0 ? errno : 0;
		buffer[size < 0 ? 0 : size] = '\0';
	}
	if (!target.error)
		scan->visit(scan->context, name, target.data);
	return target.error == ENOENT || target.error == EINVAL || target.error == ENAMETOOLONG
		       ? 0
		       : target.error;
}

int scan_links(struct reader *reader, unsigned how,
	       void (*visit)(void *context, const char *name, const char *target), void *context,
	       const char *format, ...)
{
	FORMAT_PATH(path, format);
	return walk_folder(
		(struct walk){ reader, how, path, visit_link, &(struct link_scan){ visit, context } });
}

void reader_tidy(struct reader *reader)
{
	kept_tidy(&reader->kept);
	if (reader->scratch.capacity > FILE_MAX_BYTES)
		buffer_free(&reader->scratch);
}

void reader_close(struct reader *reader)
{
	kept_free(&reader->kept);
	arena_free(&reader->notes.arena);
	buffer_free(&reader->scratch);
	*reader = (struct reader){ .roots = reader->roots };
}

/*
 * Bounded reads under a root. `how` is an enum root with any of the flags below.
 * What a call returns lasts until the reader's next call, unless it says otherwise.
 */
#pragma once

#include "collectors/base/buffer.h"
#include "collectors/base/kept.h"
#include "collectors/base/reading.h"
#include "collectors/base/roots.h"

#include <sys/stat.h>

#define FILE_MAX_BYTES (64 * KIB)
#define MEDIUM_FILE_MAX_BYTES (256 * KIB)
#define LARGE_FILE_MAX_BYTES (16 * MIB)

enum {
	ROOT_MASK = 3,
	FILE_KEEP = 1 << 2,   /* read on every scrape, so the descriptor stays open */
	FILE_LARGE = 1 << 3,  /* may reach LARGE_FILE_MAX_BYTES */
	FILE_BINARY = 1 << 4, /* may hold NUL bytes */
	FILE_FOREIGN =
		1 << 5, /* another user's, who may have put a link, a pipe, a device or endless names there */
	ONLY_FOLDERS = 1 << 6, /* for read_folder */
	FILE_MEDIUM = 1 << 7,  /* may reach MEDIUM_FILE_MAX_BYTES */
};

/* One thread's view of the roots. */
struct reader {
	const struct roots *roots;
	struct buffer scratch;
	struct kept kept;
	struct notes notes; /* empty unless the roots are recording */
};

struct text {
	char *data; /* never NULL, and ends in a NUL */
	size_t size;
	int error; /* an errno, or 0 */
};

struct names {
	LIST(const char *) list;
	int error;
};

struct text read_file(struct reader *reader, unsigned how, const char *format, ...) PRINTF(3);
struct reading read_count(struct reader *reader, unsigned how, const char *format, ...) PRINTF(3);
struct text read_descriptor(struct reader *reader, int fd); /* from its start */
struct text read_link(struct reader *reader, unsigned how, const char *format, ...) PRINTF(3);
bool path_exists(struct reader *reader, unsigned how, const char *format, ...) PRINTF(3);

/* Whether we may open it for reading and writing, going by its permissions. Opens nothing. An errno, or 0. */
int path_access(struct reader *reader, unsigned how, const char *format, ...) PRINTF(3);

/* The number of the character device that a path leads to, or 0. Opens nothing, and takes no note. */
dev_t device_number(struct reader *reader, unsigned how, const char *format, ...) PRINTF(3);

/* A folder's entries, in no order. They last as long as the arena. */
struct names read_folder(struct reader *reader, struct arena *arena, unsigned how, const char *format, ...)
	PRINTF(4);

/* For a capture, takes down something that was not read through these calls. */
void reader_note(struct reader *reader, unsigned how, struct note note);

/* Grows with every answer that any reader gets, which tells a lot to read from a read that is stuck. */
uint64_t files_answered(void);

/* Ends a round: closes the kept files that it did not read, and gives back a large scratch buffer. */
void reader_tidy(struct reader *reader);
void reader_close(struct reader *reader);

/* The text of a file that holds one count. */
struct reading text_count(struct text text);

/* Why a file cannot be had, as a reading. */
static inline struct reading unreadable(int error)
{
	return unknown(reason_from_errno(error));
}

/* Appends a file that the user named, which may be a pipe. Returns 0 or -errno; -EFBIG past the limit. */
int read_path(const char *path, size_t limit, struct buffer *out);
void close_fd(const int *fd);

/*
 * Calls `visit` with the name and target of each link in a folder. It is for searching: it costs one call
 * a link, and skips those that vanish. `visit` may not use the reader. Returns an errno, or 0.
 */
int scan_links(struct reader *reader, unsigned how,
	       void (*visit)(void *context, const char *name, const char *target), void *context,
	       const char *format, ...) PRINTF(5);

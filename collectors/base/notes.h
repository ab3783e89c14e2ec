/* What the file layer was asked and what it answered: taken down for a capture, and looked up in a replay. */
#pragma once

#include "collectors/base/records.h"
#include "collectors/base/roots.h"

#define SAVED_VULKAN_DUMP "vulkaninfo.txt"

enum note_kind { NOTE_READ, NOTE_LINK, NOTE_LIST, NOTE_EXISTS, NOTE_ACCESS, NOTE_TIMEOUT, NOTE_KINDS };

struct note {
	enum note_kind kind;
	int error;
	const char *path; /* inside a whole tree; of a timeout, the job's name */
	const char *data; /* contents, a link's target, or names with a slash after each; ends in a NUL */
	size_t size, order;
};

struct notes {
	struct arena arena;
	LIST(struct note) list;
};

/* What a capture knows beyond its files. */
struct saved {
	struct notes notes;
	struct reading hidden; /* processes; does not apply if there was no sweep */
	enum blindness blindness;
	struct reading vulkan; /* known if there is a dump; does not apply if none was asked for */
	int64_t vulkan_ran_at;
};

/* Copies the note, whose path is below `root`. */
void notes_add(struct notes *notes, enum root root, struct note note);

/* Sorts them, and keeps the latest answer to each question. */
void notes_settle(struct notes *notes);

/* Among settled notes; NULL if there is none. */
const struct note *notes_find(const struct notes *notes, enum note_kind kind, enum root root,
			      const char *path);

/* Takes the first name off a listing. NULL after the last. */
const char *listing_next(struct arena *arena, const char **rest);

/* What a reader keeps from round to round: open files and, of a steady tree, what its paths lead to. */
#pragma once

#include "collectors/base/notes.h"
#include "collectors/base/roots.h"

struct kept {
	struct kept_file *files;
	size_t count, next;

	struct arena arena;
	uint64_t shape; /* of the tree that the answers are of */
	LIST(struct answer) answers;
};

/* The descriptor that was kept for the path, if that still names its file. Else -1. */
int kept_file(struct kept *kept, const struct roots *roots, enum root root, const char *path);

/* Takes the descriptor over, or closes it. */
void keep_file(struct kept *kept, enum root root, const char *path, int fd);
void drop_file(struct kept *kept, int fd);

/* A listing, a link or an absence that is known to stand. Else NULL. */
const struct note *kept_answer(const struct kept *kept, enum note_kind kind, enum root root,
			       const char *path);
void keep_answer(struct kept *kept, const struct roots *roots, enum root root, struct note note);
bool keeps_answers(const struct kept *kept, const struct roots *roots, enum root root);

/* Ends a round: closes the files that it did not read. */
void kept_tidy(struct kept *kept);
void kept_free(struct kept *kept);

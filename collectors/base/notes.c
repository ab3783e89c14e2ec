#include "collectors/base/notes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHOLE_PATH_BYTES (PATH_MAX + 16)

static const char *whole_path(char *whole, enum root root, const char *path)
{
	if (root == ROOT_FS)
		return path;
	snprintf(whole, WHOLE_PATH_BYTES, "%s/%s", root_folders[root], path);
	return whole;
}

void notes_add(struct notes *notes, enum root root, struct note note)
{
	char whole[WHOLE_PATH_BYTES];

	note.path = arena_string(&notes->arena, whole_path(whole, root, note.path));
	note.data = note.size && !note.error ? arena_copy(&notes->arena, note.data, note.size) : "";
	if (note.error || notes->arena.failed)
		note.size = 0;
	note.order = notes->list.count;
	*PUSH(&notes->arena, notes->list) = note;
}

static int by_question(const void *a, const void *b)
{
	const struct note *first = a, *second = b;

	return ORDER(first->kind, second->kind) ?: strcmp(first->path, second->path);
}

static int latest_first(const void *a, const void *b)
{
	return by_question(a, b) ?: ORDER(((const struct note *)b)->order, ((const struct note *)a)->order);
}

void notes_settle(struct notes *notes)
{
	size_t kept = 0;

	SORT(notes->list, latest_first);
	FOR_EACH (note, notes->list)
		if (!kept || by_question(note, &notes->list.at[kept - 1]))
			notes->list.at[kept++] = *note;
	notes->list.count = kept;
}

const struct note *notes_find(const struct notes *notes, enum note_kind kind, enum root root,
			      const char *path)
{
	char whole[WHOLE_PATH_BYTES];
	struct note wanted = { .kind = kind, .path = whole_path(whole, root, path) };

	if (!notes->list.count)
		return NULL;
	return bsearch(&wanted, notes->list.at, notes->list.count, sizeof(wanted), by_question);
}

const char *listing_next(struct arena *arena, const char **rest)
{
	const char *name = *rest, *slash = strchr(name, '/');

	if (!slash)
		return NULL;
	*rest = slash + 1;
	return arena_copy(arena, name, slash - name);
}

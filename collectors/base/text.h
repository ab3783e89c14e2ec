/* Small pieces that the parsers share. */
#pragma once

#include "collectors/base/arena.h"
#include "collectors/base/reading.h"

#include <string.h>

#define NAME_MAX_BYTES 256 /* of a name from outside, with its NUL */

#define COPY(array, text) text_copy((array), sizeof(array), (text))

static inline bool equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* What follows `prefix`, or NULL if the text does not start with it. */
static inline const char *after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool ends_with(const char *text, const char *suffix);
void text_copy(char *to, size_t size, const char *text);
void copy_line(char *to, size_t size, const char *text); /* up to the end of the line; NULL is empty */
char *trim(char *text);
uint64_t text_hash(const char *text); /* tells a change; not for keys that others choose */
const char *skip_bom(const char *text);

/* The index of `name` in a list that ends in NULL, whatever its letter case, or -1. */
int name_index(const char *const *names, const char *name);

/* The N of a name that is exactly `prefix` and then digits, or -1. */
int numbered(const char *name, const char *prefix);

/* A TCP port, or 0 if the text is none or NULL. */
int parse_port(const char *text);

/* What follows `key` and any blanks on the line that starts with it, or NULL. */
const char *line_after(const char *text, const char *key);

/* A decimal count that is all of its line, apart from `unit`. Absent if `text` is NULL. */
struct reading parse_count(const char *text, const char *unit);

/* A decimal count at the start of `text`; `*end` is set to what follows. */
struct reading parse_leading(const char *text, const char **end);

/* A line of meminfo or of a process's status, in bytes. */
struct reading parse_kib(const char *text, const char *key);

/* A name from outside as valid UTF-8 of bounded length, with nothing that a terminal would obey. */
const char *clean_name(struct arena *arena, const char *text);

/*
 * Memory that is released all at once, and lists that grow in it.
 *
 * Running out sets `failed` and hands back something harmless, so callers carry on unchecked and
 * whoever owns the arena throws the whole result away.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Set when this thread runs out of memory or descriptors. Whoever cleared it throws away what was made since.
 */
extern _Thread_local bool starved;

struct arena {
	struct chunk *chunk;
	size_t next_size;
	bool failed;
};

void *arena_alloc(struct arena *arena, size_t size); /* zeroed; NULL on failure */
const char *arena_copy(struct arena *arena, const char *text, size_t length);
const char *arena_string(struct arena *arena, const char *text);
const char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2);
const char *arena_vprintf(struct arena *arena, const char *format, va_list arguments);
void arena_reset(struct arena *arena); /* keeps the memory for the next round */
void arena_free(struct arena *arena);

#define LIST(type)                                                                                           \
	struct {                                                                                             \
		type *at;                                                                                    \
		size_t count;                                                                                \
	}

/* Any LIST, for code that is driven by a table. */
struct list {
	char *at;
	size_t count;
};

/* Appends a zeroed item and returns it. Earlier items may move. */
#define PUSH(arena, list) ((typeof((list).at))list_push((arena), &(list), sizeof(typeof(*(list).at))))
#define FOR_EACH(item, list)                                                                                 \
	for (typeof(*(list).at) *item = (list).at; item && item < (list).at + (list).count; item++)
#define SORT(list, compare) list_sort(&(list), sizeof(typeof(*(list).at)), (compare))

void *list_push(struct arena *arena, void *list, size_t item_size) __attribute__((returns_nonnull));
void list_sort(void *list, size_t item_size, int (*compare)(const void *, const void *));

/* -1, 0 or 1, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int by_number(const void *a, const void *b)
{
	return ORDER(*(const int *)a, *(const int *)b);
}

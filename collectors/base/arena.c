#include "collectors/base/arena.h"

#include <assert.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CHUNK_BYTES 1024
#define FIRST_LIST_ITEMS 2
#define MAX_ITEM_BYTES 2048

_Thread_local bool starved;

struct chunk {
	struct chunk *older;
	size_t size, used;
	alignas(max_align_t) char data[];
};

static void *take(struct arena *arena, size_t size)
{
	struct chunk *chunk = arena->chunk;

	size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (!chunk || chunk->size - chunk->used < size) {
		size_t room = size + (arena->next_size ?: FIRST_CHUNK_BYTES);

		chunk = malloc(sizeof(*chunk) + room);
		if (!chunk) {
			arena->failed = starved = true;
			return NULL;
		}
		*chunk = (struct chunk){ .older = arena->chunk, .size = room };
		arena->chunk = chunk;
		arena->next_size += room;
	}
	chunk->used += size;
	return chunk->data + chunk->used - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory = take(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

const char *arena_copy(struct arena *arena, const char *text, size_t length)
{
	char *copy = take(arena, length + 1);

	if (!copy)
		return "";
	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

const char *arena_string(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

const char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	char *text;
	int length = vasprintf(&text, format, arguments);

	if (length < 0) {
		arena->failed = starved = true;
		return "";
	}
	const char *copy = arena_copy(arena, text, length);

	free(text);
	return copy;
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

void arena_reset(struct arena *arena)
{
	size_t used = 0;

	for (const struct chunk *chunk = arena->chunk; chunk; chunk = chunk->older)
		used += chunk->used;
	/* Settle on one chunk of the right size, so that a steady round allocates nothing. */
	if (arena->chunk && (arena->chunk->older || arena->chunk->size > 8 * (used + FIRST_CHUNK_BYTES))) {
		arena_free(arena);
		arena->next_size = used + used / 4;
	} else if (arena->chunk) {
		arena->chunk->used = 0;
	}
	arena->failed = false;
}

void arena_free(struct arena *arena)
{
	while (arena->chunk) {
		struct chunk *older = arena->chunk->older;

		free(arena->chunk);
		arena->chunk = older;
	}
	*arena = (struct arena){ 0 };
}

void *list_push(struct arena *arena, void *list, size_t item_size)
{
	static _Thread_local alignas(max_align_t) char discarded[MAX_ITEM_BYTES];
	struct list items;

	assert(item_size <= sizeof(discarded));
	memcpy(&items, list, sizeof(items));
	/* The capacity is the count rounded up to a power of two, so it need not be stored. */
	if (items.count == 0 || (items.count >= FIRST_LIST_ITEMS && (items.count & (items.count - 1)) == 0)) {
		char *larger = take(arena, item_size * (items.count ? 2 * items.count : FIRST_LIST_ITEMS));

		if (!larger)
			return memset(discarded, 0, item_size);
		if (items.count)
			memcpy(larger, items.at, items.count * item_size);
		items.at = larger;
	}
	items.count++;
	memcpy(list, &items, sizeof(items));
	return memset(items.at + (items.count - 1) * item_size, 0, item_size);
}

void list_sort(void *list, size_t item_size, int (*compare)(const void *, const void *))
{
	struct list items;

	memcpy(&items, list, sizeof(items));
	if (items.count > 1)
		qsort(items.at, items.count, item_size, compare);
}

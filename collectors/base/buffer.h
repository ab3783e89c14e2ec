/* Bytes that grow. Running out of memory sets `failed`, which is checked once, at the end. */
#pragma once

#include "collectors/base/arena.h"

#include <string.h>

struct buffer {
	char *data;
	size_t size, capacity;
	bool failed;
};

/* Makes room for `more` bytes and a NUL. */
bool buffer_reserve(struct buffer *buffer, size_t more);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2);
void buffer_free(struct buffer *buffer);

/* The contents as a C string; empty after a failure. */
char *buffer_text(struct buffer *buffer);

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (size == 0 || (buffer->capacity - buffer->size <= size && !buffer_reserve(buffer, size)))
		return;
	memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
}

static inline void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

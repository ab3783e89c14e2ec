#include "collectors/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

bool buffer_reserve(struct buffer *buffer, size_t more)
{
	if (buffer->capacity - buffer->size > more)
		return true;

	size_t capacity = buffer->size + more + 1;

	if (capacity < 2 * buffer->capacity)
		capacity = 2 * buffer->capacity;

	char *data = realloc(buffer->data, capacity);

	if (!data) {
		buffer->failed = starved = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		buffer->failed = starved = true;
		return;
	}
	buffer_add(buffer, text, length);
	free(text);
}

char *buffer_text(struct buffer *buffer)
{
	static char empty[1];

	if (buffer->failed || !buffer_reserve(buffer, 0))
		return empty;
	buffer->data[buffer->size] = '\0';
	return buffer->data;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

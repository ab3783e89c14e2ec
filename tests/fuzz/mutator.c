/* Most changes of bytes only break the syntax. These keep it, and so reach the arithmetic behind a parser. */
#include "collectors/base/arena.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const char *const edges[] = { "0",
				     "1",
				     "4096",
				     "2147483647",
				     "4294967296",
				     "8796093022208",
				     "9007199254740992",
				     "9223372036854775807",
				     "18446744073709551615",
				     "null" };

static size_t splice(uint8_t *data, size_t size, size_t max_size, size_t from, size_t to, const char *text)
{
	size_t length = strlen(text), new_size = size - (to - from) + length;

	if (new_size > max_size)
		return size;
	memmove(data + from + length, data + to, size - to);
	memcpy(data + from, text, length); // NOLINT(bugprone-not-null-terminated-result)
	return new_size;
}

/* The digits of a manifest's %20 are no number. */
static bool in_number(const uint8_t *data, size_t at)
{
	return isdigit(data[at]) && !(at >= 1 && data[at - 1] == '%') && !(at >= 2 && data[at - 2] == '%');
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	int kind = rand_r(&seed) % 8;

	if (kind < 4 || size == 0)
		return LLVMFuzzerMutate(data, size, max_size);

	size_t from = rand_r(&seed) % size, to;

	if (kind == 4) { /* drops a line */
		for (to = from; to < size && data[to++] != '\n';)
			;
		while (from && data[from - 1] != '\n')
			from--;
		return splice(data, size, max_size, from, to, "");
	}
	while (from < size && !in_number(data, from))
		from++;
	for (to = from; to < size && in_number(data, to);)
		to++;
	while (from && in_number(data, from - 1))
		from--;
	return splice(data, size, max_size, from, to, edges[rand_r(&seed) % COUNT(edges)]);
}

/* JSON that the user hands in: bounded, and refused with the place of the fault. */
#pragma once

#include "adapters/fields.h"
#include "collectors/base/buffer.h"
#include "collectors/base/failure.h"

#define INPUT_MAX_BYTES (16 * MIB)
#define INPUT_MAX_VALUES 500000
#define INPUT_MAX_TEXT_BYTES (16 * KIB)

/* A member of an object or, with no key, an item of a list. The top has no parent. */
struct place {
	const struct place *parent;
	const char *key;
	size_t index;
	const json_t *value; /* NULL if it is missing */
};

/* `-` is standard input. */
int input_read(const char *path, struct buffer *text, struct failure *failure);

/* An object, for reply_free; or NULL. */
json_t *input_parse(struct buffer *text, struct failure *failure);

struct place place_member(const struct place *object, const char *key);
struct place place_item(const struct place *list, size_t index);
const char *place_path(const struct place *place, struct arena *arena); /* models[2].alias */

/* Neither missing nor null. */
bool is_given(const struct place *place);

/* Words "PATH: expected WHAT, found ..." and returns -EINVAL. */
int refuse_value(const struct place *place, const char *expected, struct failure *failure);

/* Cleaned as a name is, but whole. Empty if it is not given. */
int input_text(const struct place *place, struct arena *arena, const char **text, struct failure *failure);

/* From 0 to READING_MAX, in units of 10^-decimals. With no decimals it must be whole. */
int input_number(const struct place *place, int decimals, int64_t *number, struct failure *failure);

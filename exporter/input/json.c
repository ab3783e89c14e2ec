#include "exporter/input/json.h"

#include "collectors/base/files.h"
#include "collectors/base/text.h"

#include <errno.h>

/* Cleaning may make three bytes of one, and clean_name cuts what is too long. */
#define PIECE_BYTES (NAME_MAX_BYTES / 4)

int input_read(const char *path, struct buffer *text, struct failure *failure)
{
	int error = read_path(equal(path, "-") ? "/dev/stdin" : path, INPUT_MAX_BYTES, text);

	if (error == -EFBIG)
		return refuse(failure, "it is larger than the limit of %d MiB", (int)(INPUT_MAX_BYTES / MIB));
	return error ? refuse(failure, "%s", strerror(-error)) : 0;
}

/* In place of the library's words, where those do not tell what to mend. */
static const char *syntax_words(const json_error_t *error)
{
	if (json_error_code(error) == json_error_null_character)
		return "text may not hold \\u0000";
	if (ends_with(error->text, "near '/'") || ends_with(error->text, "near '#'"))
		return "remove the comment";
	if (ends_with(error->text, "near '`'"))
		return "remove the Markdown fence";
	if (ends_with(error->text, "expected near '}'") && after(error->text, "string or"))
		return "remove the comma before '}'";
	if (equal(error->text, "unexpected token near ']'"))
		return "remove the comma before ']'";
	if (ends_with(error->text, "near '\033'"))
		return "remove the terminal's colour codes";
	if (after(error->text, "end of file expected"))
		return "more text follows the JSON; remove it";
	return error->text;
}

static int parse(struct buffer *whole, json_t **json, struct failure *failure)
{
	const char *start = buffer_text(whole), *text = skip_bom(start);
	size_t size = whole->size - (text - start);
	json_error_t error;

	if (after(text, "\xff\xfe") || after(text, "\xfe\xff") || memchr(text, '\0', size))
		return refuse(failure, "it is UTF-16 or binary; save it as JSON in UTF-8");
	if (!text[strspn(text, " \t\r\n")])
		return refuse(failure, "it is empty");
	if (!within_limits(text, size, INPUT_MAX_VALUES))
		return refuse(failure, "it is past the limit of %d values or %d levels", INPUT_MAX_VALUES,
			      REPLY_MAX_DEPTH);
	/* As an integer, a number past 64 bits would be refused without its path. */
	*json = json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES,
			   &error);
	if (!*json)
		return refuse(failure, "line %d, column %d: not JSON in UTF-8: %s", error.line, error.column,
			      syntax_words(&error));
	return json_is_object(*json) ? 0
				     : refuse_value(&(struct place){ .value = *json }, "an object", failure);
}

json_t *input_parse(struct buffer *text, struct failure *failure)
{
	json_t *json = NULL;

	if (parse(text, &json, failure) == 0)
		return json;
	json_decref(json);
	return NULL;
}

struct place place_member(const struct place *object, const char *key)
{
	return (struct place){ object, key, 0, json_object_get(object->value, key) };
}

struct place place_item(const struct place *list, size_t index)
{
	return (struct place){ list, NULL, index, json_array_get(list->value, index) };
}

const char *place_path(const struct place *place, struct arena *arena)
{
	const char *path = "";

	for (; place->parent; place = place->parent)
		path = place->key ? arena_printf(arena, ".%s%s", place->key, path)
				  : arena_printf(arena, "[%zu]%s", place->index, path);
	return after(path, ".") ?: "top level";
}

bool is_given(const struct place *place)
{
	return place->value && !json_is_null(place->value);
}

static const char *value_words(const json_t *value, struct arena *arena)
{
	static const char *const words[] = { [JSON_OBJECT] = "an object",
					     [JSON_ARRAY] = "a list",
					     [JSON_TRUE] = "true",
					     [JSON_FALSE] = "false",
					     [JSON_NULL] = "null" };

	if (json_is_string(value))
		return arena_printf(arena, "the text '%.80s'", json_string_value(value));
	if (json_is_number(value))
		return arena_printf(arena, "%.16g", json_number_value(value));
	return value ? words[json_typeof(value)] : "nothing";
}

int refuse_value(const struct place *place, const char *expected, struct failure *failure)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	return refuse(failure, "%s: expected %s, found %s", place_path(place, &arena), expected,
		      value_words(place->value, &arena));
}

int input_text(const struct place *place, struct arena *arena, const char **text, struct failure *failure)
{
	CLEANUP(buffer_free) struct buffer clean = { 0 };
	const char *rest = is_given(place) ? json_string_value(place->value) : "";

	if (!rest)
		return refuse_value(place, "text", failure);
	if (strlen(rest) > INPUT_MAX_TEXT_BYTES)
		return refuse_value(place, "at most 16 KiB of text", failure);
	while (*rest) {
		size_t length = strnlen(rest, PIECE_BYTES);

		while ((rest[length] & 0xc0) == 0x80) /* to the end of the character */
			length++;
		buffer_puts(&clean, clean_name(arena, arena_copy(arena, rest, length)));
		rest += length;
	}
	*text = arena_string(arena, buffer_text(&clean));
	arena->failed |= clean.failed;
	return 0;
}

int input_number(const struct place *place, int decimals, int64_t *number, struct failure *failure)
{
	double value = json_number_value(place->value);

	for (int i = 0; i < decimals; i++)
		value *= 10;
	if (!json_is_number(place->value) || value < 0)
		return refuse_value(place, "a number that is not negative", failure);
	if (value > (double)READING_MAX)
		return refuse_value(place, "a number within 2^53 of its smallest unit", failure);
	*number = (int64_t)(decimals ? value + 0.5 : value);
	return decimals || (double)*number == value ? 0 : refuse_value(place, "a whole number", failure);
}

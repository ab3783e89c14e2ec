#include "collectors/base/text.h"

#include <ctype.h>
#include <strings.h>

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && equal(text + length - suffix_length, suffix);
}

static void copy_bytes(char *to, size_t size, const char *text, size_t length)
{
	if (length >= size)
		length = size - 1;
	memmove(to, text, length);
	to[length] = '\0';
}

void text_copy(char *to, size_t size, const char *text)
{
	copy_bytes(to, size, text, strlen(text));
}

void copy_line(char *to, size_t size, const char *text)
{
	copy_bytes(to, size, text ?: "", text ? strcspn(text, "\r\n") : 0);
}

char *trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]); end--)
		end[-1] = '\0';
	return text;
}

const char *skip_bom(const char *text)
{
	return after(text, "\xef\xbb\xbf") ?: text;
}

int name_index(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (strcasecmp(names[i], name) == 0)
			return i;
	return -1;
}

int numbered(const char *name, const char *prefix)
{
	const char *rest = after(name, prefix);
	struct reading number = parse_leading(rest, &rest);

	return is_known(number) && !*rest && number.value <= INT32_MAX ? (int)number.value : -1;
}

const char *line_after(const char *text, const char *key)
{
	for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
		if (at != text && at[-1] != '\n')
			continue;
		at += strlen(key);
		while (*at == ' ' || *at == '\t')
			at++;
		return at;
	}
	return NULL;
}

struct reading parse_leading(const char *text, const char **end)
{
	int64_t value = 0;

	*end = text;
	if (!text)
		return unknown(REASON_ABSENT);
	if (*text < '0' || *text > '9')
		return unknown(REASON_MALFORMED);
	for (; *text >= '0' && *text <= '9'; text++)
		if (value <= READING_MAX)
			value = value * 10 + (*text - '0');
	*end = text;
	return value > READING_MAX ? unknown(REASON_IMPLAUSIBLE) : known(value);
}

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t' || *text == '\r')
		text++;
	return text;
}

struct reading parse_count(const char *text, const char *unit)
{
	if (!text)
		return unknown(REASON_ABSENT);

	struct reading count = parse_leading(skip_blanks(text), &text);

	text = after(skip_blanks(text), unit);
	if (!text)
		return unknown(REASON_MALFORMED);
	text = skip_blanks(text);
	return *text == '\0' || *text == '\n' ? count : unknown(REASON_MALFORMED);
}

struct reading parse_kib(const char *text, const char *key)
{
	return reading_times(parse_count(line_after(text, key), "kB"), KIB);
}

/* The length of the well-formed character at `at` (RFC 3629), or 0 for a bad byte or a control. */
static size_t printable_length(const unsigned char *at)
{
	static const uint32_t least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (at[0] < 0x80)
		return (at[0] >= ' ' && at[0] != 0x7f) || at[0] == '\n' || at[0] == '\t';
	if (at[0] < 0xc2 || at[0] > 0xf4)
		return 0;

	size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
	uint32_t code = at[0] & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : length;
}

const char *clean_name(struct arena *arena, const char *text)
{
	static const char replacement[] = "\xef\xbf\xbd";
	char clean[NAME_MAX_BYTES];
	size_t size = 0;

	while (*text) {
		size_t length = printable_length((const unsigned char *)text);
		size_t written = length ?: sizeof(replacement) - 1;

		if (size + written >= sizeof(clean))
			break;
		memcpy(clean + size, length ? text : replacement, written);
		size += written;
		text += length ?: 1;
	}
	return arena_copy(arena, clean, size);
}

uint64_t text_hash(const char *text)
{
	uint64_t value = UINT64_C(14695981039346656037); /* FNV-1a */

	for (; *text; text++)
		value = (value ^ (unsigned char)*text) * UINT64_C(1099511628211);
	return value;
}

int parse_port(const char *text)
{
	int port = numbered(text ?: "", "");

	return port > 0 && port <= UINT16_MAX ? port : 0;
}

#include "adapters/fields.h"

#include "collectors/base/text.h"

#include <curl/curl.h>
#include <time.h>

/* jansson spends some 200 bytes on each `{}` and a stack frame on each level, so a cap on bytes bounds too
 * little. */
bool within_limits(const char *text, size_t size, int max_values)
{
	int values = 0, depth = 0;
	bool quoted = false;

	for (size_t i = 0; i < size && values <= max_values; i++) {
		char c = text[i];

		if (c == '"') {
			quoted = !quoted;
		} else if (quoted) {
			i += c == '\\';
		} else {
			bool opens = c == '{' || c == '[';

			values += opens || c == ',';
			depth += opens - (c == '}' || c == ']');
			if (depth > REPLY_MAX_DEPTH)
				return false;
		}
	}
	return values <= max_values;
}

json_t *reply_parse(const char *text, size_t size)
{
	if (size > REPLY_MAX_BYTES || !within_limits(text, size, REPLY_MAX_VALUES))
		return NULL;
	/* As integers, one number past 64 bits would fail the whole reply. */
	return json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL);
}

void reply_free(json_t **reply)
{
	json_decref(*reply);
}

const char *field_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

bool field_is(const json_t *object, const char *key, const char *text)
{
	return equal(field_text(object, key) ?: "", text);
}

int field_url_port(const json_t *object, const char *key)
{
	CURLU *url = curl_url();
	char *text = NULL;

	if (url && curl_url_set(url, CURLUPART_URL, field_text(object, key) ?: "", 0) == CURLUE_OK)
		curl_url_get(url, CURLUPART_PORT, &text, 0);

	int port = parse_port(text);

	curl_free(text);
	curl_url_cleanup(url);
	return port;
}

int field_flag_port(const json_t *object, const char *key)
{
	const json_t *arguments = json_object_get(object, key);
	int port = 0;

	for (size_t i = 0; i < json_array_size(arguments); i++)
		if (equal(json_string_value(json_array_get(arguments, i)) ?: "", "--port"))
			port = parse_port(json_string_value(json_array_get(arguments, i + 1)));
	return port;
}

struct reading field_count(const json_t *object, const char *key)
{
	const json_t *field = json_object_get(object, key);
	double number = json_number_value(field);

	if (!field)
		return unknown(REASON_ABSENT);
	if (!json_is_number(field) || number < 0 || number > (double)READING_MAX ||
	    number != (double)(int64_t)number)
		return unknown(REASON_BAD_RESPONSE);
	return known((int64_t)number);
}

struct reading field_context(const json_t *object, const char *key)
{
	const json_t *field = json_object_get(object, key);
	bool unset =
		json_is_null(field) ||
		(json_is_number(field) && (json_number_value(field) == 0 || json_number_value(field) == -1));

	return unset ? unknown(REASON_ABSENT) : field_count(object, key);
}

/* Negative for text that is not a time. */
static int64_t parse_time(const char *text)
{
	struct tm date = { 0 }, zone = { 0 };

	text = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
	if (text && *text == '.')
		text += 1 + strspn(text + 1, "0123456789");
	text = text ? strptime(text, "%z", &zone) : NULL;
	if (!text || *text)
		return -1;

	int day = date.tm_mday;
	int64_t seconds = timegm(&date);

	/* timegm carries 30 February over into March. */
	return date.tm_mday == day ? seconds - zone.tm_gmtoff : -1;
}

struct reading field_time(const json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		return unknown(REASON_ABSENT);

	int64_t seconds = parse_time(field_text(object, key) ?: "");

	return seconds < 0 ? unknown(REASON_BAD_RESPONSE) : known(seconds);
}

/* A server's JSON, parsed within bounds and read as typed fields. Any `object` may be NULL or of another
 * type. */
#pragma once

#include "collectors/base/reading.h"

#include <jansson.h>

#define REPLY_MAX_BYTES (2 * MIB)
#define REPLY_MAX_VALUES 20000
#define REPLY_MAX_DEPTH 32

/* Whether the text stays within so many values and REPLY_MAX_DEPTH. */
bool within_limits(const char *text, size_t size, int max_values);

/* NULL if the text is not a JSON object or array, or is past a limit. */
json_t *reply_parse(const char *text, size_t size);
void reply_free(json_t **reply);

/* NULL unless the field is text and not empty. It lasts as long as the object. */
const char *field_text(const json_t *object, const char *key);

bool field_is(const json_t *object, const char *key, const char *text);

/* These two give 0 if the field names no port. */
int field_url_port(const json_t *object, const char *key);
int field_flag_port(const json_t *object, const char *key); /* of a list of arguments, with --port */

/* In these two, a missing field is absent and a wrong one is a bad response. */
struct reading field_count(const json_t *object, const char *key);
struct reading field_time(const json_t *object, const char *key); /* RFC 3339, as seconds since 1970 */

/* A count of tokens. Servers write 0, -1 or null for one that they have not settled, which is absent. */
struct reading field_context(const json_t *object, const char *key);

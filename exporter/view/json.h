/* In JSON an unknown is null, with its reason under KEY_reason. What does not apply is left out. */
#pragma once

#include "collectors/base/buffer.h"
#include "exporter/view/fields.h"

#include <jansson.h>

void snapshot_write_json(const struct snapshot *snapshot, struct buffer *out);

/* An item as the rows from `field` to their end describe it. NULL if memory runs out. */
json_t *fields_to_json(const struct field *field, const void *item);

/* Appends a document and releases it. NULL fails the buffer. */
void json_write(json_t *document, struct buffer *out);

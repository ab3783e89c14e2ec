#pragma once

#include "exporter/contention/result.h"
#include "exporter/view/document.h"

#include <jansson.h>

json_t *contention_to_json(const struct contention *result); /* NULL if memory runs out */
void contention_describe(const struct contention *result, struct document *doc);

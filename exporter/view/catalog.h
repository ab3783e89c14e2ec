/* The answer of `catalog`, for a person and as JSON. */
#pragma once

#include "exporter/model/catalog.h"
#include "exporter/view/document.h"

#include <jansson.h>

void catalog_describe(const struct catalog *catalog, struct document *doc);
json_t *catalog_to_json(const struct catalog *catalog); /* NULL if memory runs out */

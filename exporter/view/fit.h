/* The answer of `fit`, for a person and as JSON. */
#pragma once

#include "exporter/model/fit.h"
#include "exporter/view/document.h"

#include <jansson.h>

void fit_describe(const struct fit *fit, struct document *doc);
json_t *fit_to_json(const struct fit *fit); /* NULL if memory runs out */

struct cell verdict_cell(enum verdict verdict);

/* The answer of `doctor`. */
#pragma once

#include "exporter/model/snapshot.h"
#include "exporter/view/document.h"

#include <jansson.h>

/* Findings that are a warning or worse. */
size_t count_warnings(const struct snapshot *snapshot);

void describe_collectors(struct document *doc, const struct snapshot *snapshot);
void describe_findings(struct document *doc, const struct snapshot *snapshot);

json_t *doctor_to_json(const struct snapshot *snapshot); /* NULL if memory runs out */

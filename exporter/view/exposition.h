#pragma once

#include "collectors/base/buffer.h"
#include "exporter/model/snapshot.h"

enum format { FORMAT_TEXT, FORMAT_OPENMETRICS };

/* Appends a scrape. Like every view, it sets `out->failed` if memory runs out. For one thread only. */
void exposition_write(const struct snapshot *snapshot, enum format format, struct buffer *out);

/* Appends docs/metrics.md. */
void reference_write(struct buffer *out);

#pragma once

#include "exporter/model/snapshot.h"
#include "exporter/view/document.h"

/* Adds what `status` and the page show. */
void status_describe(const struct snapshot *snapshot, struct document *doc);

/* A line that says so, if the snapshot is of a replay. */
void describe_replay(struct document *doc, const struct snapshot *snapshot);

/* How a sentence names each region and limit. */
extern const char *const region_words[], *const limit_words[];

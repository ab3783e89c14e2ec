/* The sections of `status` and the page, and the wording that they share. */
#pragma once

#include "exporter/model/snapshot.h"
#include "exporter/view/document.h"

void describe_devices(struct document *doc, const struct snapshot *snapshot);
void describe_holders(struct document *doc, const struct snapshot *snapshot);
void describe_tenants(struct document *doc, const struct snapshot *snapshot);
void describe_host(struct document *doc, const struct host *host);
void describe_unasked(struct document *doc, const struct snapshot *snapshot);
void describe_server(struct document *doc, const struct server *server, struct reading now);

bool has_text(const char *text);

/* "a, b", or whichever of them there is. */
const char *join_words(struct document *doc, const char *list, const char *item);
const char *span_words(struct document *doc, int64_t seconds);

/* The first few, then "+N". */
const char *pid_words(struct document *doc, const int *pids, size_t count);

struct fact {
	const char *label;
	struct cell value;
};

/* One line of "label value" pairs, then one for each run of facts that are unknown for the same reason. */
void add_facts(struct document *doc, const char *subject, const struct fact *facts, size_t count);
void add_if_unknown(struct document *doc, const char *subject, struct reading reading);

/* How much of a list there is room for. */
size_t rows_shown(const struct document *doc, size_t count);

/* What is held in a region of one device, or with NULL of all. */
struct reading region_use(const struct uses *uses, const char *device, enum region region);

/* Snapshots from other exporters. */
#pragma once

#include "exporter/input/json.h"

struct download {
	const char *url;     /* NULL if there is nothing to fetch. It may hold a password */
	const char *problem; /* NULL if `body` is a whole reply */
	struct buffer body;
	void *curl;
};

/* Less any user and password, as clean text. */
const char *url_for_show(const char *url, struct arena *arena);

/* The URL of the snapshot, from that or from the exporter's own. A failure never quotes it. */
int snapshot_url(const char *text, struct arena *arena, const char **url, struct failure *failure);

/* Fetches all at once. The caller frees each body. */
void download_all(struct download *downloads, size_t count, int64_t timeout_ns, struct arena *arena);

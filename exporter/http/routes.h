/* Which path serves what. */
#pragma once

#include "exporter/view/exposition.h"

#include <microhttpd.h>

/* One way to write a snapshot. */
struct representation {
	const char *content_type;
	void (*write)(const struct snapshot *snapshot, struct buffer *out);
	const char *security_policy; /* for what a browser draws */
	/* In place of `write`, for a body that depends on the request. Returns the HTTP status. */
	unsigned (*answer)(const struct snapshot *snapshot, struct MHD_Connection *asker, struct buffer *out);
};

/* It has either a fixed `text`, which is sent at once, or a representation, which waits for a round. */
struct route {
	const char *path;
	const char *text; /* holds no data, so it needs no password */
	const struct representation *usual;
	const struct representation *openmetrics; /* for a client that prefers it; may be NULL */
};

/* `target` is a path or a whole URL, without the query. NULL if nothing is there. */
const struct route *route_find(const char *target);

const struct representation *route_representation(const struct route *route, enum format format);

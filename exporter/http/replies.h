/* Responses: their bodies, compression and headers. */
#pragma once

#include "exporter/http/routes.h"

#include <microhttpd.h>

/* All that a body depends on, apart from the snapshot. */
struct variant {
	const struct representation *representation;
	bool gzip;
	struct MHD_Connection *asker; /* for a representation that answers */
};

struct header {
	const char *name, *value;
};

/* Those that the web configuration adds to every response. */
struct headers {
	LIST(struct header) list;
};

/* What is kept from one round to the next. Starts zeroed. */
struct renderer {
	struct buffer plain;
	size_t last_plain_size;
};

/* One body for all who waited for it. It lasts until the last of them has queued it. */
struct reply {
	struct MHD_Response *response;
	unsigned status, users;
};

/* With one user. NULL if memory runs out: a body is whole or not sent. */
struct reply *render(struct renderer *renderer, const struct snapshot *snapshot, struct variant variant,
		     const struct headers *headers);
struct reply *reply_hold(struct reply *reply); /* these two take NULL */
void reply_release(struct reply **reply);
void renderer_free(struct renderer *renderer);

/* Queues a line of plain text, which must be a constant. */
enum MHD_Result reply_text(struct MHD_Connection *connection, const struct headers *headers, unsigned status,
			   const char *text);

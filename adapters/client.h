/* Asks one server for JSON: over HTTP or, in a replay, from files. */
#pragma once

#include "adapters/fields.h"
#include "collectors/base/source.h"

/* A request that loads, wakes and changes nothing. A table of them ends with an empty one. */
struct endpoint {
	const char *path;
	bool post;
};

/* Lasts from poll to poll, and keeps the connection open. Starts zeroed. */
struct connection {
	void *curl;
	struct curl_slist *post_headers;
};

/* Lasts for one poll. */
struct client {
	struct run *run;
	const struct endpoint *endpoints; /* all that it can ask for */
	struct connection *connection;
	/* How the latest request went. */
	enum reason reason;
	bool up;
};

/*
 * `endpoint` is an index into the client's table, and `body` is for a POST.
 * Returns a reply for reply_free, or NULL with the cause in `client->reason`.
 */
json_t *client_ask(struct client *client, size_t endpoint, const json_t *body);

void connection_close(struct connection *connection);

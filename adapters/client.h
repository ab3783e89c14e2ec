/* Asks one server for JSON: over HTTP or, in a replay, from files. */
#pragma once

#include "adapters/fields.h"
#include "collectors/base/source.h"

#include <curl/curl.h>

/* A request that loads, wakes and changes nothing. A table of them ends with an empty one. */
struct endpoint {
	const char *path;
	bool post;
	/* For a reply in text: how the wanted lines start. They are returned as a JSON array. */
	const char *lines;
	/* What the server's own 503 says while it loads, which a proxy's does not. */
	const char *loading;
};

/* What a POST asks. */
struct question {
	const json_t *body;
	const char *key; /* names its reply in a replay, so it must be safe in a file name */
};

/* Lasts from poll to poll, and keeps the connection open. Starts zeroed. */
struct connection {
	void *curl;
	struct curl_slist *post_headers;
	char error[CURL_ERROR_SIZE];
	bool distrusted; /* the failure of its certificate has been logged */
};

/* Lasts for one poll. */
struct client {
	struct run *run;
	const struct endpoint *endpoints; /* all that it can ask for */
	struct connection *connection;
	int64_t halftime_ns; /* a request that can wait for another poll does not start after this */
	/* How the latest request went. */
	enum reason reason;
	bool up;
};

/*
 * `endpoint` is an index into the client's table, and `question` is for a POST.
 * Returns a reply for reply_free, or NULL with the cause in `client->reason`.
 */
json_t *client_ask(struct client *client, size_t endpoint, const struct question *question);

void connection_close(struct connection *connection);

/* The lines that begin with `start`, as an array. NULL if there are too many, or one is not UTF-8. */
json_t *pick_lines(const char *text, const char *start);

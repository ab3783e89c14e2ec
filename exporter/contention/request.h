/* One contender's requests, one after another, on a multi handle that the caller drives. */
#pragma once

#include "collectors/base/failure.h"
#include "exporter/contention/prompt.h"

#include <curl/curl.h>

/* Starts zeroed, but for the first three. */
struct request {
	const struct contender *contender;
	CURLM *multi;
	int64_t timeout_ns;

	CURL *curl; /* NULL between requests */
	struct curl_slist *headers;
	int64_t tokens, sent_ns;
	struct stream stream; /* stands until the next request starts */
	struct buffer token, refusal;
	bool closed; /* the transfer is over, with this code */
	CURLcode code;
};

CURLM *requests_new(void); /* NULL on failure */

int request_start(struct request *request, int64_t tokens, struct failure *failure);

/* Moves the bytes that are ready, for every request on the handle. */
int requests_advance(CURLM *multi, struct failure *failure);

/* Ends the request if its answer is over. Fails unless all is well so far. */
int request_check(struct request *request, struct failure *failure);

/* Words a failure of this request, with the server and the model. */
int request_refuse(const struct request *request, struct failure *failure, const char *what);

/* Hangs up, which makes a server stop generating. */
void request_close(struct request *request);

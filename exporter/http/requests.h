/* Answers each request: at once, or when the round that it waits for ends. */
#pragma once

#include "exporter/http/clients.h"
#include "exporter/scrape.h"

struct service {
	struct scraper *scraper;
	int64_t timeout_ns;
	struct web *web;
	struct hasher hasher;
	struct clients clients;
	struct renderer renderer;
	bool stopping;
};

/* libmicrohttpd's request handler, with a `struct service`. */
enum MHD_Result request_handle(void *context, struct MHD_Connection *connection, const char *target,
			       const char *method, const char *version, const char *upload,
			       size_t *upload_size, void **state);

/* While the hasher is free. Starts the next hash, and resumes the connections whose password is settled. */
void requests_check_passwords(struct service *service);

/* Both resume every waiting connection; MHD_run() then sends the replies. */
void requests_answer(struct service *service); /* when a round has ended */
void requests_stop(struct service *service);   /* nothing waits again after it */

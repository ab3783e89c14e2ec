/* The one thread that serves HTTP and watches each round's deadline. */
#pragma once

#include "exporter/http/listener.h"
#include "exporter/http/web.h"
#include "exporter/scrape.h"

/* Serves until `stop_fd` is readable, and takes the listener over. Returns 0, or logs why it failed. */
int http_serve(const struct listener *listener, struct web *web, struct scraper *scraper, int64_t timeout_ns,
	       int stop_fd);

/*
 * The thread that serves also reads the sources, since waking another would cost more than the reading. If a
 * source holds it up, a new thread takes over the serving, and the old one ends when it is free again.
 */
#pragma once

#include "exporter/scrape.h"

struct relay {
	struct scraper *scraper;
	/* Serves until it is stopped, or until relay_read() says that it was replaced: then it returns
	 * -ECANCELED. */
	int (*serve)(struct relay *relay);
	int timer_fd, done_fd;
	int result;
};

/* Calls `serve` on one thread after another, and returns the last one's result. */
int relay_run(struct relay *relay);

/* Reads what the round has waiting. After false, this thread may touch nothing that it shared. */
bool relay_read(struct relay *relay);

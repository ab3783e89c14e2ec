/* The snapshots that a command asks: this machine's, or those that --snapshot names. */
#pragma once

#include "exporter/scrape.h"

struct machine {
	const char *name;		 /* the file or URL, as clean text; NULL for this machine */
	const struct snapshot *snapshot; /* NULL if a URL gave none */
	const char *problem;		 /* then, why not */
};

struct machines {
	struct arena arena;
	struct scraper *scraper;
	LIST(struct machine) list; /* never empty once open */
};

/*
 * Returns an exit status, and logs any but STATUS_YES. A file that is no snapshot is a wrong call. A URL that
 * gives none costs only its own machine, but is STATUS_UNKNOWN if it is the only one.
 */
int machines_open(struct machines *machines, const struct settings *settings);
void machines_close(struct machines *machines);

/* How long a command waits for another program, which may have a whole scrape to do. */
int64_t patience_ns(const struct settings *settings);

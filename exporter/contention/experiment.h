/* Times one tenant alone and beside another. This folder has the only code that sends work to a server. */
#pragma once

#include "exporter/contention/prompt.h"
#include "exporter/contention/result.h"
#include "exporter/scrape.h"

#include <signal.h>

struct experiment {
	struct contender first, second;
	int64_t tokens, repeat; /* the latter is at most REPEAT_MAX */
	int64_t timeout_ns;	/* for each request */
	struct scraper *scraper;
	const volatile sig_atomic_t *interrupted;
	void (*tell)(const char *step, int64_t number, int64_t count); /* never while a request is timed */
};

/* Fills both phases and concludes. Whatever happens, it leaves no request open. */
int experiment_run(const struct experiment *experiment, struct arena *arena, struct contention *result,
		   struct failure *failure);

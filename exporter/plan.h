/* Which jobs there are, as cards and servers come and go, and the registry that their results make. */
#pragma once

#include "exporter/settings.h"
#include "exporter/workers.h"

struct plan {
	const struct settings *settings;
	struct workers *workers;
	struct job *jobs; /* in the order in which they run; the first lists the cards */
	bool failed;	  /* a job is missing for want of memory */
};

int plan_init(struct plan *plan, const struct settings *settings, struct workers *workers);
void plan_free(struct plan *plan);

/* Hands the workers every job that is due. */
void plan_start(struct plan *plan, int64_t deadline_ns);

/* Once this round's cards are known, adds and drops jobs to match. True if it gave the workers more. */
bool plan_follow(struct plan *plan, int64_t deadline_ns);

/* The longest that a one-shot command waits for a job that has not returned. */
int64_t plan_patience_ns(const struct plan *plan);

/* The registry lasts until the next plan_start(). */
void plan_gather(const struct plan *plan, struct arena *arena, struct registry *registry);

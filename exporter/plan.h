/* Which jobs there are, as cards, cgroups and servers come and go, and the registry that their results make.
 */
#pragma once

#include "exporter/discovery.h"
#include "exporter/workers.h"

/* The jobs of the host, or of one card, cgroup or server. */
struct group {
	char *key;
	struct job *jobs;
};

struct groups {
	struct group *at; /* in the order of the registry's list */
	size_t count;
	bool followed; /* they match this round's list */
};

struct plan {
	const struct settings *settings;
	struct workers *workers;
	struct groups groups[SCOPE_COUNT];
	struct job *listers[SCOPE_COUNT]; /* whose result names the subjects of each scope */
	struct discovery discovery;
	bool discovered; /* in this round */
	bool failed;	 /* a job is missing from this round for want of memory */
};

int plan_init(struct plan *plan, const struct settings *settings, struct workers *workers);
void plan_free(struct plan *plan);

/* Hands the workers every job that is due. */
void plan_start(struct plan *plan, int64_t deadline_ns);

/* Once this round's cards and cgroups are known, adds and drops jobs to match. True if it gave the workers
 * more. */
bool plan_follow(struct plan *plan, int64_t deadline_ns);

/* The longest that a one-shot command waits for a job that has not returned. */
int64_t plan_patience_ns(const struct plan *plan);

/* The registry lasts until the next plan_start(). */
void plan_gather(const struct plan *plan, struct arena *arena, struct registry *registry);

/* After plan_gather(), adds what each job read, or that it timed out. */
void plan_notes(const struct plan *plan, struct notes *notes);

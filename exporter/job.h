/* One source for the host or one card, cgroup or server, with all that it keeps between runs. */
#pragma once

#include "collectors/base/source.h"

#include <stdatomic.h>

enum job_phase { JOB_IDLE, JOB_QUEUED, JOB_RUNNING, JOB_DONE };

struct job {
	struct run run;
	struct reader files;
	struct arena arena;
	void *result;
	int64_t took_ns, ended_ns;
	struct reading device_events; /* the kernel's count, before the last listing */
	int64_t listed_ns;

	/* The scraper's. A worker may touch everything above, and nothing else may, while the job runs. */
	size_t collector; /* an index into the switches */
	const char *name; /* as a capture stores it; NULL unless one is made or replayed */
	bool enabled;
	bool stuck;    /* it timed out in the capture that is replayed, and so never runs */
	bool wanted;   /* its result counts in this round */
	bool gathered; /* and was in time for the registry */
	struct job *next;

	/* The workers'. */
	_Atomic enum job_phase phase;
	struct job *next_queued;
	unsigned batch;
	bool orphan;
};

/* What a job reads: a card's name, a cgroup's path, or a server and its name. */
struct subject {
	const char *key;
	const struct server_config *server;
};

/* The subject is copied. */
struct job *job_new(const struct source *source, const struct source_options *options,
		    struct subject subject);
void job_run(struct job *job);
void job_free(struct job *job);

/* Fills a source's member as if it had found nothing, for this reason. */
void result_blank(const struct source *source, void *result, enum reason reason);

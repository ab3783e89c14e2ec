/* Watches the GPUs' counters on a thread of its own, so that a slow read never delays a token's time. */
#pragma once

#include "exporter/contention/result.h"
#include "exporter/scrape.h"

#include <pthread.h>
#include <semaphore.h>

struct sampler {
	struct scraper *scraper;
	struct arena *arena;
	struct sightings *seen;
	pthread_t thread;
	sem_t stop;
};

/* A scraper of the few counters that are needed. It asks no server. For one call in a program's life. */
struct scraper *sampler_scraper(const struct settings *settings);

/* Until sampler_stop, the first three members are the thread's alone. It samples at both ends at least. */
int sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

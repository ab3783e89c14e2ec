/* Rounds of collection under a deadline. One thread makes all these calls, and none of them reads a source.
 */
#pragma once

#include "exporter/model/snapshot.h"
#include "exporter/settings.h"
#include "exporter/workers.h"

struct scraper;

struct scraper *scraper_new(const struct settings *settings); /* logs why it failed */
void scraper_free(struct scraper *scraper);		      /* does not wait for a stuck source */

/*
 * Starts a round, or joins the one that is running and brings its deadline forward if need be.
 * While all who wait want only metrics, findings get no sentences.
 */
void scraper_start(struct scraper *scraper, int64_t timeout_ns, bool only_metrics);

/* During a round, call scraper_poll() when the descriptor is readable or after scraper_wait_ms(). */
int scraper_fd(const struct scraper *scraper);
int scraper_wait_ms(const struct scraper *scraper); /* -1 between rounds */
bool scraper_poll(struct scraper *scraper);	    /* true once, when the round ends */

struct workers *scraper_workers(const struct scraper *scraper); /* for a caller that helps them */

/* Of the round that ended, until the next one starts. NULL if memory ran out. */
const struct snapshot *scraper_snapshot(const struct scraper *scraper);

/* A whole round, for a command that has nothing else to do. Logs why it returned NULL. */
const struct snapshot *scraper_collect(struct scraper *scraper);

/* For a capture: the readings behind the snapshot, and the notes that the sources took. */
const struct registry *scraper_registry(const struct scraper *scraper);
void scraper_notes(const struct scraper *scraper, struct notes *notes);

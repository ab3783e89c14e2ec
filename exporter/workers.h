/*
 * Threads that run jobs. One runs them all in turn, which is cheapest, and others join only when it
 * is held up. The owner is the watchdog, so a healthy round wakes one thread once.
 */
#pragma once

#include "exporter/job.h"

struct workers;

struct workers *workers_new(void);
void workers_free(struct workers *workers); /* after workers_drop() of each job */

/* Adds a job that is not running to the batch. It starts after workers_go(). */
void workers_add(struct workers *workers, struct job *job);
void workers_go(struct workers *workers);

/* Becomes readable when the whole batch is done. */
int workers_fd(const struct workers *workers);
bool workers_done(struct workers *workers);

/* Calls in one more thread if no job has started since the last call. False once none is waiting. */
bool workers_relieve(struct workers *workers);

/* Ends the batch. Jobs that have not started never will, and those that run are not waited for. */
void workers_abandon(struct workers *workers);

/* Frees a job, now or when it returns. */
void workers_drop(struct workers *workers, struct job *job);

/* Whether workers_free() left a job running, so that libraries must not be torn down. */
bool workers_any_running(void);

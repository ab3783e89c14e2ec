/*
 * Threads that run jobs. One runs them all in turn, which is cheapest, and others join only when it
 * is held up. That one may be the owner's own, and then a healthy round wakes no thread.
 */
#pragma once

#include "exporter/job.h"

#include <pthread.h>

struct workers;

struct workers *workers_new(void);
void workers_free(struct workers *workers); /* after workers_drop() of each job */

/* Adds a job that is not running to the batch. It starts after workers_go(). */
void workers_add(struct workers *workers, struct job *job);
void workers_go(struct workers *workers);

/* From now on workers_go() leaves the jobs to the owner, who helps whenever workers_want_help(). */
void workers_expect_help(struct workers *workers);
bool workers_want_help(struct workers *workers);

/* Runs jobs on the calling thread, up to one that waits for another program. False if it was dismissed. */
unsigned workers_begin_help(struct workers *workers);
bool workers_help(struct workers *workers, unsigned turn);

/* From any thread. True if the owner was helping: it then owns no more, and threads do the rest of the batch.
 */
bool workers_dismiss_helper(struct workers *workers);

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

/* With a small stack. Returns an errno, or 0. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

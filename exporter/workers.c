#include "exporter/workers.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_IDLE_THREADS 8
#define STACK_BYTES (512 * KIB)

struct workers {
	pthread_mutex_t lock;
	pthread_cond_t work, left;
	int done_fd;
	struct job *first, **last; /* the queue */
	unsigned batch;
	size_t pending; /* jobs of this batch that have not returned */
	size_t threads, idle, running;
	pthread_t last_to_leave;
	bool joinable, progressed, closed;
};

static bool left_running;

static void *work(void *argument);

/* With the lock held. If no thread can be had, the jobs time out. */
static void call_thread(struct workers *workers)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (workers->idle) {
		pthread_cond_signal(&workers->work);
		return;
	}
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (pthread_create(&thread, &attributes, work, workers) == 0)
		workers->threads++;
	pthread_attr_destroy(&attributes);
}

/* With the lock held. NULL when this thread should end. */
static struct job *next_job(struct workers *workers)
{
	while (!workers->first) {
		if (workers->closed || workers->idle >= MAX_IDLE_THREADS)
			return NULL;
		workers->idle++;
		pthread_cond_wait(&workers->work, &workers->lock);
		workers->idle--;
	}

	struct job *job = workers->first;

	workers->first = job->next_queued;
	if (!workers->first)
		workers->last = &workers->first;
	else if (job->run.source->waits)
		call_thread(workers);
	workers->progressed = true;
	job->phase = JOB_RUNNING;
	workers->running++;
	return job;
}

/* With the lock held, which is let go around the call that wakes the owner. */
static void count_down(struct workers *workers)
{
	if (--workers->pending)
		return;
	pthread_mutex_unlock(&workers->lock);
	eventfd_write(workers->done_fd, 1);
	pthread_mutex_lock(&workers->lock);
}

/* Lets go of the lock. Each thread joins the one before, so that one join waits for the destructors of all.
 */
static void leave(struct workers *workers)
{
	pthread_t previous = workers->last_to_leave;
	bool join = workers->joinable;

	workers->last_to_leave = pthread_self();
	workers->joinable = true;
	workers->threads--;
	pthread_cond_signal(&workers->left);
	pthread_mutex_unlock(&workers->lock);
	if (join)
		pthread_join(previous, NULL);
}

static void *work(void *argument)
{
	struct workers *workers = argument;

	pthread_mutex_lock(&workers->lock);
	for (struct job *job; (job = next_job(workers));) {
		pthread_mutex_unlock(&workers->lock);
		job_run(job);
		pthread_mutex_lock(&workers->lock);

		bool counts = job->batch == workers->batch;

		if (job->orphan)
			job_free(job);
		else
			job->phase = JOB_DONE;
		workers->running--;
		if (counts)
			count_down(workers);
	}

	leave(workers);
	return NULL;
}

struct workers *workers_new(void)
{
	struct workers *workers = malloc(sizeof(*workers));

	if (!workers)
		return NULL;
	*workers = (struct workers){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .work = PTHREAD_COND_INITIALIZER,
				     .left = PTHREAD_COND_INITIALIZER,
				     .done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				     .last = &workers->first };
	if (workers->done_fd >= 0)
		return workers;
	free(workers);
	return NULL;
}

void workers_free(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->closed = true;
	pthread_cond_broadcast(&workers->work);
	while (workers->threads > workers->running)
		pthread_cond_wait(&workers->left, &workers->lock);

	bool join = workers->joinable, stuck = workers->threads;
	pthread_t thread = workers->last_to_leave;

	workers->joinable = false;
	pthread_mutex_unlock(&workers->lock);
	if (join)
		pthread_join(thread, NULL);
	if (stuck) {
		left_running = true; /* and they still need the lock */
		return;
	}
	close(workers->done_fd);
	free(workers);
}

void workers_add(struct workers *workers, struct job *job)
{
	pthread_mutex_lock(&workers->lock);
	job->phase = JOB_QUEUED;
	job->batch = workers->batch;
	job->next_queued = NULL;
	*workers->last = job;
	workers->last = &job->next_queued;
	workers->pending++;
	pthread_mutex_unlock(&workers->lock);
}

void workers_go(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	bool wake = workers->first && workers->idle;

	if (workers->first && !wake)
		call_thread(workers);
	pthread_mutex_unlock(&workers->lock);
	/* Outside the lock, or the thread would wake only to wait for it. */
	if (wake)
		pthread_cond_signal(&workers->work);
}

int workers_fd(const struct workers *workers)
{
	return workers->done_fd;
}

bool workers_done(struct workers *workers)
{
	eventfd_t count;

	eventfd_read(workers->done_fd, &count);
	pthread_mutex_lock(&workers->lock);

	bool done = workers->pending == 0;

	pthread_mutex_unlock(&workers->lock);
	return done;
}

bool workers_relieve(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	bool waiting = workers->first;

	if (waiting && !workers->progressed)
		call_thread(workers);
	workers->progressed = false;
	pthread_mutex_unlock(&workers->lock);
	return waiting;
}

void workers_abandon(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	for (struct job *job = workers->first, *next; job; job = next) {
		next = job->next_queued;
		if (job->orphan)
			job_free(job);
		else
			job->phase = JOB_IDLE;
	}
	workers->first = NULL;
	workers->last = &workers->first;
	workers->pending = 0;
	workers->batch++;
	pthread_mutex_unlock(&workers->lock);
}

void workers_drop(struct workers *workers, struct job *job)
{
	pthread_mutex_lock(&workers->lock);

	bool held = job->phase == JOB_QUEUED || job->phase == JOB_RUNNING;

	job->orphan = true;
	pthread_mutex_unlock(&workers->lock);
	if (!held)
		job_free(job);
}

bool workers_any_running(void)
{
	return left_running;
}

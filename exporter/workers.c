#include "exporter/workers.h"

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
	bool forsaken;	  /* nobody will join those that are still stuck */
	eventfd_t unread; /* of done_fd */
	unsigned turn;	  /* of the owner's help */
	bool expects_help, helping, held_up;
};

static bool left_running;

static void *work(void *argument);

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);

	int error = pthread_create(thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	return error;
}

/* With the lock held. If no thread can be had, the jobs time out. */
static void call_thread(struct workers *workers)
{
	pthread_t thread;

	if (workers->idle)
		pthread_cond_signal(&workers->work);
	else if (thread_start(&thread, work, workers) == 0)
		workers->threads++;
}

/* With the lock held. False when this thread should end. */
static bool await_job(struct workers *workers)
{
	while (!workers->first) {
		if (workers->closed || workers->idle >= MAX_IDLE_THREADS)
			return false;
		workers->idle++;
		pthread_cond_wait(&workers->work, &workers->lock);
		workers->idle--;
	}
	return true;
}

/* With the lock held, which is let go meanwhile. True if that completed the batch. */
static bool run_next(struct workers *workers)
{
	struct job *job = workers->first;

	workers->first = job->next_queued;
	if (!workers->first)
		workers->last = &workers->first;
	else if (job->run.source->waits)
		call_thread(workers);
	workers->progressed = true;
	job->phase = JOB_RUNNING;
	workers->running++;
	pthread_mutex_unlock(&workers->lock);
	job_run(job);
	pthread_mutex_lock(&workers->lock);

	bool counts = job->batch == workers->batch;

	if (job->orphan)
		job_free(job);
	else
		job->phase = JOB_DONE;
	workers->running--;
	return counts && --workers->pending == 0;
}

/* With the lock held, which is let go so that the owner does not wake only to wait for it. */
static void wake_owner(struct workers *workers)
{
	workers->unread++;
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
	workers->joinable = !workers->forsaken;
	if (workers->forsaken)
		pthread_detach(pthread_self());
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
	while (await_job(workers))
		if (run_next(workers))
			wake_owner(workers);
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
	workers->forsaken = true;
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

/* With the lock held. */
static bool is_for_owner(const struct workers *workers)
{
	return workers->first && workers->expects_help && !workers->held_up &&
	       !workers->first->run.source->waits;
}

void workers_go(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	bool needed = workers->first && !is_for_owner(workers), wake = needed && workers->idle;

	if (needed && !wake)
		call_thread(workers);
	pthread_mutex_unlock(&workers->lock);
	/* Outside the lock, or the thread would wake only to wait for it. */
	if (wake)
		pthread_cond_signal(&workers->work);
}

void workers_expect_help(struct workers *workers)
{
	workers->expects_help = true;
}

bool workers_want_help(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	bool wanted = is_for_owner(workers);

	pthread_mutex_unlock(&workers->lock);
	return wanted;
}

unsigned workers_begin_help(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	unsigned turn = workers->turn;

	workers->helping = true;
	workers->threads++;
	pthread_mutex_unlock(&workers->lock);
	return turn;
}

bool workers_help(struct workers *workers, unsigned turn)
{
	pthread_mutex_lock(&workers->lock);
	while (turn == workers->turn && is_for_owner(workers))
		if (run_next(workers) && turn != workers->turn)
			wake_owner(workers);

	bool owner = turn == workers->turn;

	if (owner && workers->first)
		call_thread(workers);
	if (owner)
		workers->helping = false;
	workers->threads--;
	pthread_cond_signal(&workers->left);
	pthread_mutex_unlock(&workers->lock);
	return owner;
}

bool workers_dismiss_helper(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	bool helping = workers->helping;

	if (helping) {
		workers->turn++;
		workers->helping = false;
		workers->held_up = true;
		if (workers->first)
			call_thread(workers);
	}
	pthread_mutex_unlock(&workers->lock);
	return helping;
}

int workers_fd(const struct workers *workers)
{
	return workers->done_fd;
}

bool workers_done(struct workers *workers)
{
	eventfd_t count;

	pthread_mutex_lock(&workers->lock);
	if (workers->unread && eventfd_read(workers->done_fd, &count) == 0)
		workers->unread -= count;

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
	workers->held_up = false;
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

#include "exporter/http/relay.h"

#include "collectors/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define RETRY_US 10000

/* 0 turns it off, so that an idle exporter never wakes. */
static void set_alarm(const struct relay *relay, int64_t ns)
{
	timerfd_settime(relay->timer_fd, 0, &(struct itimerspec){ .it_value = { ns / SECOND, ns % SECOND } },
			NULL);
}

bool relay_read(struct relay *relay)
{
	struct workers *workers = scraper_workers(relay->scraper);
	int64_t patience_ns = scraper_wait_ms(relay->scraper) * MILLISECOND;
	unsigned turn = workers_begin_help(workers);

	set_alarm(relay, patience_ns ?: 1);
	if (!workers_help(workers, turn))
		return false;
	set_alarm(relay, 0);
	return true;
}

static void *take_turn(void *argument)
{
	struct relay *relay = argument;
	int result = relay->serve(relay);

	if (result != -ECANCELED) {
		relay->result = result;
		eventfd_write(relay->done_fd, 1);
	}
	return NULL;
}

int relay_run(struct relay *relay)
{
	CLEANUP(close_fd)
	int timer_fd = relay->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	CLEANUP(close_fd) int done_fd = relay->done_fd = eventfd(0, EFD_CLOEXEC);
	struct workers *workers = scraper_workers(relay->scraper);
	struct pollfd watched[] = { { timer_fd, POLLIN }, { done_fd, POLLIN } };
	pthread_t thread;
	uint64_t alarms;

	if (timer_fd < 0 || done_fd < 0)
		return -errno;
	workers_expect_help(workers);

	int error = thread_start(&thread, take_turn, relay);

	if (error)
		return -error;
	while (!watched[1].revents) {
		if (poll(watched, COUNT(watched), -1) < 0)
			usleep(RETRY_US);
		if (read(timer_fd, &alarms, sizeof(alarms)) < 0 || !workers_dismiss_helper(workers))
			continue;
		pthread_detach(thread);
		while (thread_start(&thread, take_turn, relay))
			usleep(RETRY_US);
	}
	pthread_join(thread, NULL);
	return relay->result;
}

#include "exporter/http/loop.h"

#include "exporter/http/requests.h"
#include "exporter/notify.h"

#include <errno.h>
#include <poll.h>

/* With those that wait for a round. Any more stay in the kernel's queue until that round ends. */
#define MAX_CONNECTIONS (2 * MAX_CLIENTS)
#define MAX_HEADER_BYTES ((size_t)32 * 1024)
#define MAX_RUNS_A_TURN 3
#define IDLE_SECONDS 300 /* longer than any usual scrape interval, so that a scraper keeps its connection */

static struct MHD_Daemon *start_daemon(struct service *service, int listen_fd)
{
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listen_fd },
		{ MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)clients_notify, &service->clients },
		{ MHD_OPTION_END },
	};

	/* TURBO reads a new connection without asking epoll first. */
	return MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
				request_handle, service, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

/* -1 with no connection and no round, so an idle exporter never wakes. */
static int wait_ms(struct MHD_Daemon *daemon, const struct clients *clients, int round_ms)
{
	MHD_UNSIGNED_LONG_LONG daemon_ms;

	/* A daemon that ran out of slots or descriptors listens again only in the run after one is freed. */
	if (clients->one_left)
		return 0;
	if (MHD_get_timeout(daemon, &daemon_ms) == MHD_NO)
		return round_ms;
	return round_ms >= 0 && (unsigned)round_ms < daemon_ms ? round_ms : (int)daemon_ms;
}

/* After a reply the daemon has work for two more runs, and a poll between them would only cost time. */
static void run_daemon(struct MHD_Daemon *daemon, struct clients *clients)
{
	int runs = 0;

	do {
		clients->one_left = false;
		MHD_run(daemon);
		clients_evict(clients);
	} while (++runs < MAX_RUNS_A_TURN && wait_ms(daemon, clients, -1) == 0);
}

static int run_loop(struct MHD_Daemon *daemon, struct service *service, int stop_fd)
{
	enum { STOP, HTTP, ROUND };
	struct pollfd watched[] = {
		[STOP] = { stop_fd, POLLIN },
		[HTTP] = { MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN },
		[ROUND] = { -1, POLLIN },
	};

	for (;;) {
		int round_ms = scraper_wait_ms(service->scraper);

		watched[ROUND].fd = round_ms < 0 ? -1 : scraper_fd(service->scraper);
		if (poll(watched, COUNT(watched), wait_ms(daemon, &service->clients, round_ms)) < 0) {
			if (errno == EINTR)
				continue;
			log_error("cannot wait for requests: %s", strerror(errno));
			return -errno;
		}
		if (watched[STOP].revents)
			return 0;
		if ((watched[ROUND].revents || scraper_wait_ms(service->scraper) == 0) &&
		    scraper_poll(service->scraper))
			requests_answer(service);
		run_daemon(daemon, &service->clients);
	}
}

int http_serve(const struct listener *listener, struct scraper *scraper, int64_t timeout_ns, int stop_fd)
{
	struct service service = { .scraper = scraper, .timeout_ns = timeout_ns };

	clients_init(&service.clients);

	struct MHD_Daemon *daemon = start_daemon(&service, listener->fd);

	if (!daemon) {
		log_error("cannot start serving on %s: %s", listener->name, strerror(errno));
		return -EIO;
	}
	log_info("listening on http://%s", listener->name);
	notify_ready();

	int error = run_loop(daemon, &service, stop_fd);

	requests_stop(&service); /* MHD_stop_daemon() aborts if a connection is suspended */
	MHD_run(daemon);
	MHD_stop_daemon(daemon);
	renderer_free(&service.renderer);
	return error;
}

#include "exporter/http/loop.h"

#include "exporter/http/handshakes.h"
#include "exporter/http/relay.h"
#include "exporter/http/requests.h"
#include "exporter/notify.h"

#include <errno.h>
#include <gnutls/abstract.h>
#include <poll.h>

/* With those that wait for a round. Any more stay in the kernel's queue until that round ends. */
#define MAX_CONNECTIONS (2 * MAX_CLIENTS)
#define MAX_HEADER_BYTES ((size_t)32 * 1024)
#define MAX_RUNS_A_TURN 3
#define ACCEPTS_A_TURN 16
#define REST_MS 100	 /* from accepting, when out of descriptors */
#define IDLE_SECONDS 300 /* longer than any usual scrape interval, so that a scraper keeps its connection */

/* The daemon does not start without a certificate or this. Each connection is given its own: see tls_apply().
 */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *issuers, int issuer_count,
			  const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
			  gnutls_pcert_st **chain, unsigned *length, gnutls_privkey_t *key)
{
	return -1;
}

static struct MHD_Daemon *start_daemon(struct service *service)
{
	bool tls = web_has_tls(service->web);
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)clients_notify, &service->clients },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)client_served },
		{ tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, no_certificate },
		{ MHD_OPTION_END },
	};

	return MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_TURBO | MHD_USE_NO_LISTEN_SOCKET |
					MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0),
				0, NULL, NULL, request_handle, service, MHD_OPTION_ARRAY, options,
				MHD_OPTION_END);
}

/* -1 is never. */
static int sooner(int a_ms, int b_ms)
{
	return a_ms < 0 || (b_ms >= 0 && b_ms < a_ms) ? b_ms : a_ms;
}

/* -1 with no connection and no round, so an idle exporter never wakes. */
static int wait_ms(struct MHD_Daemon *daemon, const struct clients *clients, int other_ms)
{
	MHD_UNSIGNED_LONG_LONG daemon_ms;

	if (clients->run_again)
		return 0;
	if (MHD_get_timeout(daemon, &daemon_ms) == MHD_NO)
		return other_ms;
	return sooner(other_ms, (int)daemon_ms);
}

/*
 * After a reply the daemon has more work, and a poll between its runs would only cost time.
 * Returns the ms until a handshake or a reply runs out of time, or -1.
 */
static int run_daemon(struct MHD_Daemon *daemon, struct service *service)
{
	struct clients *clients = &service->clients;
	int runs = 0, due_ms;

	do {
		clients->run_again = false;
		MHD_run(daemon);
		due_ms = clients_evict(clients);
		if (web_has_tls(service->web))
			due_ms = sooner(due_ms, handshakes_park(clients));
		if (clients->checking.count && !service->hasher.busy) {
			requests_check_passwords(service);
			clients->run_again = true;
		}
	} while (++runs < MAX_RUNS_A_TURN && wait_ms(daemon, clients, -1) == 0 &&
		 !workers_want_help(scraper_workers(service->scraper)));
	return due_ms;
}

struct loop {
	struct relay relay;
	struct MHD_Daemon *daemon;
	struct service *service;
	int stop_fd, listen_fd;
};

/* From libmicrohttpd 1.0, a connection that was added counts only after the next run. */
static int free_slots(struct MHD_Daemon *daemon)
{
	return MAX_CONNECTIONS -
	       (int)MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections;
}

/* Not left to the library, which spins or stops listening when descriptors run out. False if they have. */
static bool accept_some(const struct loop *loop)
{
	for (int i = 0, slots = free_slots(loop->daemon); i < ACCEPTS_A_TURN && i < slots; i++) {
		struct sockaddr_storage peer;
		socklen_t size = sizeof(peer);
		int fd = accept4(loop->listen_fd, (struct sockaddr *)&peer, &size,
				 SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return errno == EAGAIN || errno == ECONNABORTED;
		MHD_add_connection(loop->daemon, fd, (struct sockaddr *)&peer,
				   size); /* which closes it on failure */
	}
	return true;
}

static int run_loop(struct relay *relay)
{
	const struct loop *loop = (const struct loop *)relay;
	struct MHD_Daemon *daemon = loop->daemon;
	struct service *service = loop->service;
	struct workers *workers = scraper_workers(service->scraper);
	enum { STOP, LISTEN, HTTP, ROUND, HASH, HANDSHAKE };
	struct pollfd watched[] = {
		[STOP] = { loop->stop_fd, POLLIN },
		[LISTEN] = { -1, POLLIN },
		[HTTP] = { MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN },
		[ROUND] = { -1, POLLIN },
		[HASH] = { service->hasher.fd, POLLIN },
		[HANDSHAKE] = { service->clients.parked_fd, POLLIN },
	};
	nfds_t count = service->web->path ? COUNT(watched) : HASH;
	int due_ms = 0, rest_ms = -1;

	/* The thread before may have finished the round just as it was replaced. */
	if (scraper_poll(service->scraper))
		requests_answer(service);
	for (;;) {
		int round_ms = workers_want_help(workers) ? 0 : scraper_wait_ms(service->scraper);

		watched[LISTEN].fd = rest_ms < 0 && free_slots(daemon) > 0 ? loop->listen_fd : -1;
		watched[ROUND].fd = round_ms < 0 ? -1 : scraper_fd(service->scraper);
		if (poll(watched, count,
			 wait_ms(daemon, &service->clients, sooner(round_ms, sooner(due_ms, rest_ms)))) < 0) {
			if (errno == EINTR)
				continue;
			return -errno;
		}
		if (watched[STOP].revents)
			return 0;
		rest_ms = watched[LISTEN].revents && !accept_some(loop) ? REST_MS : -1;
		if ((watched[ROUND].revents || scraper_wait_ms(service->scraper) == 0) &&
		    scraper_poll(service->scraper))
			requests_answer(service);
		if (watched[HASH].revents)
			hasher_collect(&service->hasher);
		if (watched[HANDSHAKE].revents)
			handshakes_wake(&service->clients);
		due_ms = run_daemon(daemon, service);
		if (!workers_want_help(workers))
			continue;
		if (!relay_read(relay))
			return -ECANCELED;
		if (scraper_poll(service->scraper))
			requests_answer(service);
		due_ms = run_daemon(daemon, service);
	}
}

static void service_close(struct service *service)
{
	hasher_close(&service->hasher);
	clients_close(&service->clients);
	renderer_free(&service->renderer);
}

int http_serve(const struct listener *listener, struct web *web, struct scraper *scraper, int64_t timeout_ns,
	       int stop_fd)
{
	CLEANUP(service_close) struct service service = { scraper, timeout_ns, web, .hasher.fd = -1 };
	bool ready =
		clients_open(&service.clients, web) == 0 && (!web->path || hasher_open(&service.hasher) == 0);
	struct MHD_Daemon *daemon = ready ? start_daemon(&service) : NULL;

	if (!daemon) {
		log_error("cannot start serving on %s: %s", listener->name, strerror(errno));
		return -EIO;
	}
	log_info("listening on %s://%s", web_has_tls(web) ? "https" : "http", listener->name);
	notify_ready();

	int error = relay_run(
		&(struct loop){ { scraper, run_loop }, daemon, &service, stop_fd, listener->fd }.relay);

	if (error)
		log_error("cannot serve: %s", strerror(-error));

	requests_stop(&service); /* MHD_stop_daemon() aborts if a connection is suspended */
	MHD_run(daemon);	 /* queues their replies */
	MHD_run(daemon);	 /* and sends them */
	MHD_stop_daemon(daemon);
	return error;
}

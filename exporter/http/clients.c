#include "exporter/http/clients.h"

#include "collectors/base/clock.h"
#include "exporter/http/handshakes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SENDING_NS (2 * SECOND) /* over TLS a reply goes out 16 KiB to a run of the daemon */

static void leave_queue(struct client *client)
{
	if (!client->queue)
		return;
	TAILQ_REMOVE(&client->queue->members, client, link);
	client->queue->count--;
	client->queue = NULL;
}

void client_join(struct client_queue *queue, struct client *client)
{
	leave_queue(client);
	TAILQ_INSERT_TAIL(&queue->members, client, link);
	queue->count++;
	client->queue = queue;
}

int connection_fd(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

gnutls_session_t client_session(const struct client *client)
{
	return MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

/* The descriptor is the library's, which closes it when it sees the end of the stream. */
static void disconnect(struct MHD_Connection *connection)
{
	shutdown(connection_fd(connection), SHUT_RDWR);
}

int clients_open(struct clients *clients, struct web *web)
{
	*clients = (struct clients){ web, web_has_tls(web) ? epoll_create1(EPOLL_CLOEXEC) : -1 };
	TAILQ_INIT(&clients->waiting.members);
	TAILQ_INIT(&clients->checking.members);
	TAILQ_INIT(&clients->others.members);
	return web_has_tls(web) && clients->parked_fd < 0 ? -errno : 0;
}

void clients_close(struct clients *clients)
{
	if (clients->parked_fd >= 0)
		close(clients->parked_fd);
}

static void start_tls(struct clients *clients, struct client *client)
{
	web_refresh(clients->web);
	client->config = web_config_hold(clients->web->config);
	client->opened_ns = now_ns();
	if (!tls_apply(&client->config->tls, client_session(client)))
		client_evict(clients, client);
}

bool client_still_trusted(const struct clients *clients, const struct client *client)
{
	const struct web_config *config = clients->web->config;

	return !client->config || client->config == config ||
	       tls_accepts(&config->tls, client_session(client));
}

static struct client *admit(struct clients *clients, struct MHD_Connection *connection)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client) {
		disconnect(connection);
		return NULL;
	}
	client->connection = connection;
	client_join(&clients->others, client);
	if (web_has_tls(clients->web))
		start_tls(clients, client);
	return client;
}

static void forget(struct clients *clients, struct client *client)
{
	if (client) {
		leave_queue(client);
		web_config_release(client->config);
		reply_release(&client->reply);
	}
	free(client);
	clients->run_again = true;
}

void clients_notify(void *clients, struct MHD_Connection *connection, void **client,
		    enum MHD_ConnectionNotificationCode event)
{
	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		*client = admit(clients, connection);
	else
		forget(clients, *client);
}

struct client *client_of(struct MHD_Connection *connection)
{
	struct client *client =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

	return client && client->queue ? client : NULL;
}

void client_suspend(struct client *client)
{
	client->suspended = true;
	MHD_suspend_connection(client->connection);
}

void client_resume(struct clients *clients, struct client *client)
{
	client_join(&clients->others, client);
	if (client->suspended)
		MHD_resume_connection(client->connection);
	client->suspended = false;
	client->spared_ns = now_ns() + SENDING_NS;
}

void client_served(void *unused, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode how)
{
	struct client *client = client_of(connection);

	if (client)
		client->spared_ns = 0;
}

void client_evict(struct clients *clients, struct client *client)
{
	leave_queue(client);
	disconnect(client->connection);
	handshake_resume(clients, client);
}

int clients_evict(struct clients *clients)
{
	while (clients->others.count > MAX_CLIENTS) {
		struct client *oldest = TAILQ_FIRST(&clients->others.members);
		int left_ms = ms_until(oldest->spared_ns);

		if (left_ms)
			return left_ms;
		client_evict(clients, oldest);
	}
	return -1;
}

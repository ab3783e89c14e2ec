#include "exporter/http/clients.h"

#include <stdlib.h>

static void leave_queue(struct client *client)
{
	if (!client->queue)
		return;
	TAILQ_REMOVE(&client->queue->members, client, link);
	client->queue->count--;
	client->queue = NULL;
}

static void join_queue(struct client *client, struct client_queue *queue)
{
	leave_queue(client);
	TAILQ_INSERT_TAIL(&queue->members, client, link);
	queue->count++;
	client->queue = queue;
}

/* The descriptor is the library's, which closes it when it sees the end of the stream. */
static void disconnect(struct MHD_Connection *connection)
{
	shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
		 SHUT_RDWR);
}

void clients_init(struct clients *clients)
{
	*clients = (struct clients){ 0 };
	TAILQ_INIT(&clients->waiting.members);
	TAILQ_INIT(&clients->others.members);
}

static struct client *admit(struct clients *clients, struct MHD_Connection *connection)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client) {
		disconnect(connection);
		return NULL;
	}
	client->connection = connection;
	join_queue(client, &clients->others);
	return client;
}

static void forget(struct clients *clients, struct client *client)
{
	if (client)
		leave_queue(client);
	free(client);
	clients->one_left = true;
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

void client_suspend(struct clients *clients, struct client *client)
{
	join_queue(client, &clients->waiting);
	MHD_suspend_connection(client->connection);
}

void client_resume(struct clients *clients, struct client *client)
{
	join_queue(client, &clients->others);
	MHD_resume_connection(client->connection);
}

void clients_evict(struct clients *clients)
{
	while (clients->others.count > MAX_CLIENTS) {
		struct client *oldest = TAILQ_FIRST(&clients->others.members);

		leave_queue(oldest);
		disconnect(oldest->connection);
	}
}

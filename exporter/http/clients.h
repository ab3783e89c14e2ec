/* The open connections: which of them wait for a round, and which must make room for others. */
#pragma once

#include "exporter/http/replies.h"

#include <sys/queue.h>

#define MAX_CLIENTS 256 /* not counting those that wait for a round */

struct client {
	TAILQ_ENTRY(client) link;
	struct client_queue *queue; /* NULL once it is evicted */
	struct MHD_Connection *connection;
	struct variant wanted; /* while it waits */
};

struct client_queue {
	TAILQ_HEAD(, client) members;
	size_t count;
};

struct clients {
	struct client_queue waiting;
	struct client_queue others; /* from the one that connected or was served longest ago */
	bool one_left;		    /* set when a connection closes */
};

void clients_init(struct clients *clients);

/* For MHD_OPTION_NOTIFY_CONNECTION, with a `struct clients`. */
void clients_notify(void *clients, struct MHD_Connection *connection, void **client,
		    enum MHD_ConnectionNotificationCode event);

/* NULL if the connection is not to be served. */
struct client *client_of(struct MHD_Connection *connection);

void client_suspend(struct clients *clients, struct client *client); /* from the request handler only */
void client_resume(struct clients *clients, struct client *client);

/* Disconnects those beyond MAX_CLIENTS, so that slow or idle ones cannot keep a scraper out. */
void clients_evict(struct clients *clients);

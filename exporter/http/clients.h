/* The open connections: which of them wait for a round, and which must make room for others. */
#pragma once

#include "exporter/http/web.h"

#include <sys/queue.h>

#define MAX_CLIENTS 256 /* not counting those that wait for a round or a hash */

struct client {
	TAILQ_ENTRY(client) link;
	struct client_queue *queue; /* NULL once it is evicted */
	struct MHD_Connection *connection;
	struct variant wanted; /* while it waits */
	struct reply *reply;   /* from the end of its round until it is queued */
	int64_t spared_ns;     /* until when it may not be evicted, if its reply is still going out */
	bool suspended;
	bool denied; /* by the hash that it waited for */

	/* With TLS. */
	struct web_config *config; /* of its handshake */
	int64_t opened_ns;
	bool shook_hands, parked;
};

struct client_queue {
	TAILQ_HEAD(, client) members;
	size_t count;
};

struct clients {
	struct web *web;
	int parked_fd;		      /* with TLS, an epoll of the unfinished handshakes; else -1 */
	struct client_queue waiting;  /* for a round */
	struct client_queue checking; /* for the hash of a password */
	struct client_queue others;   /* from the one that connected or asked longest ago */
	bool run_again;		      /* set when a connection closes, or its handshake can go on */
};

int clients_open(struct clients *clients, struct web *web);
void clients_close(struct clients *clients);

/* For MHD_OPTION_NOTIFY_CONNECTION, with a `struct clients`. */
void clients_notify(void *clients, struct MHD_Connection *connection, void **client,
		    enum MHD_ConnectionNotificationCode event);

/* NULL if the connection is not to be served. */
struct client *client_of(struct MHD_Connection *connection);

int connection_fd(struct MHD_Connection *connection);
gnutls_session_t client_session(const struct client *client);

/* Whether its certificate passes the configuration in force, which may be newer than its handshake. */
bool client_still_trusted(const struct clients *clients, const struct client *client);

/* At the back. While a request has no reply and is not suspended, the library offers it on every run. */
void client_join(struct client_queue *queue, struct client *client);
void client_suspend(struct client *client); /* from the request handler only */
void client_resume(struct clients *clients, struct client *client);

/* For MHD_OPTION_NOTIFY_COMPLETED. */
void client_served(void *unused, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode how);

/*
 * Disconnects those beyond MAX_CLIENTS, so that slow or idle ones cannot keep a scraper out. Returns the ms
 * until one that is spared for now can go, or -1.
 */
int clients_evict(struct clients *clients);
void client_evict(struct clients *clients, struct client *client);

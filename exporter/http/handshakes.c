#include "exporter/http/handshakes.h"

#include "collectors/base/clock.h"

#include <sys/epoll.h>

#define HANDSHAKE_NS (10 * SECOND)

static bool is_shaking_hands(struct client *client)
{
	if (client->shook_hands)
		return false;

	char *description = gnutls_session_get_desc(client_session(client)); /* NULL until it is finished */

	client->shook_hands = description;
	gnutls_free(description);
	return !client->shook_hands;
}

static bool park(struct clients *clients, struct client *client)
{
	struct epoll_event event = { gnutls_record_get_direction(client_session(client)) ? EPOLLOUT : EPOLLIN,
				     { client } };

	if (client->parked)
		return true;
	client->parked =
		epoll_ctl(clients->parked_fd, EPOLL_CTL_ADD, connection_fd(client->connection), &event) == 0;
	if (client->parked)
		MHD_suspend_connection(client->connection);
	return client->parked;
}

int handshakes_park(struct clients *clients)
{
	struct client *next;
	int soonest_ms = -1;

	for (struct client *client = TAILQ_FIRST(&clients->others.members); client; client = next) {
		next = TAILQ_NEXT(client, link);
		if (!is_shaking_hands(client))
			continue;

		int left_ms = ms_until(client->opened_ns + HANDSHAKE_NS);

		if (!left_ms || !park(clients, client))
			client_evict(clients, client);
		if (soonest_ms < 0 || left_ms < soonest_ms)
			soonest_ms = left_ms;
	}
	return soonest_ms;
}

void handshake_resume(struct clients *clients, struct client *client)
{
	if (!client->parked)
		return;
	client->parked = false;
	epoll_ctl(clients->parked_fd, EPOLL_CTL_DEL, connection_fd(client->connection), NULL);
	MHD_resume_connection(client->connection);
	clients->run_again = true;
}

void handshakes_wake(struct clients *clients)
{
	struct epoll_event events[MAX_CLIENTS];
	int count = epoll_wait(clients->parked_fd, events, COUNT(events), 0);

	for (int i = 0; i < count; i++)
		handshake_resume(clients, events[i].data.ptr);
}

#include "exporter/http/listener.h"

#include "collectors/base/text.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_HOST_BYTES 255
#define MAX_PORT 65535

struct endpoint {
	char host[MAX_HOST_BYTES + 1];
	const char *port;
};

static int split(const char *address, struct endpoint *endpoint, struct failure *failure)
{
	const char *colon = strrchr(address, ':');

	if (!colon || ends_with(address, "]"))
		return refuse(failure, "the port is missing; write HOST:PORT, [IPV6]:PORT or :PORT");

	size_t length = colon - address;
	int port = numbered(colon, ":");

	if (length > 2 && address[0] == '[' && colon[-1] == ']') {
		address++;
		length -= 2;
	} else if (strcspn(address, ":[]") < length) {
		return refuse(failure, "an IPv6 address goes in brackets, as in [::1]:10488");
	}
	if (port < 0 || port > MAX_PORT)
		return refuse(failure, "the port must be a number from 0 to %d", MAX_PORT);
	if (length > MAX_HOST_BYTES)
		return refuse(failure, "the host is longer than %d bytes", MAX_HOST_BYTES);
	text_copy(endpoint->host, length + 1, address);
	endpoint->port = colon + 1;
	return 0;
}

static int name_socket(struct listener *listener)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[INET6_ADDRSTRLEN + sizeof("%interface-name.")], port[sizeof("65535")];

	if (getsockname(listener->fd, (struct sockaddr *)&address, &size) < 0 ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		return -1;
	snprintf(listener->name, sizeof(listener->name), address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
		 host, port);
	return 0;
}

static int listen_at(struct listener *listener, const struct addrinfo *address)
{
	static const int on = 1, off = 0;
	int fd = listener->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (address->ai_family == AF_INET6) /* so that [::] takes IPv4 too, whatever bindv6only says */
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
	    name_socket(listener) == 0)
		return 0;

	int error = -errno;

	close(fd);
	return error;
}

/* Takes the first of a host's addresses that this machine has. A port that is taken ends the search. */
static int listen_on_host(struct listener *listener, const char *host, const char *port,
			  struct failure *failure)
{
	static const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	struct addrinfo *addresses;
	int lookup = getaddrinfo(host, port, &hints, &addresses), error = -EADDRNOTAVAIL;

	if (lookup != 0) {
		refuse(failure, "%s", gai_strerror(lookup));
		return lookup == EAI_NONAME ? -EINVAL : -EADDRNOTAVAIL;
	}
	for (const struct addrinfo *at = addresses; at && error && error != -EADDRINUSE; at = at->ai_next)
		error = listen_at(listener, at);
	freeaddrinfo(addresses);
	if (!error)
		return 0;
	refuse(failure, "%s", strerror(-error));
	return -EADDRNOTAVAIL;
}

int listener_open(struct listener *listener, const char *address, struct failure *failure)
{
	struct endpoint endpoint = { 0 };
	int error = split(address, &endpoint, failure);

	if (error)
		return error;
	if (*endpoint.host)
		return listen_on_host(listener, endpoint.host, endpoint.port, failure);
	if (listen_on_host(listener, "::", endpoint.port, failure) == 0)
		return 0;
	return listen_on_host(listener, "0.0.0.0", endpoint.port, failure); /* a kernel without IPv6 */
}

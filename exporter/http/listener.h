/* The listening socket. */
#pragma once

#include "collectors/base/failure.h"

#define LISTENER_NAME_BYTES 96

struct listener {
	int fd;
	char name[LISTENER_NAME_BYTES]; /* the address in numbers, with the port that was given for port 0 */
};

/*
 * Listens on HOST:PORT, [IPV6]:PORT, or :PORT for every interface. Returns 0, -EINVAL if that is no
 * address, or -EADDRNOTAVAIL if it cannot be used; `failure` says why.
 */
int listener_open(struct listener *listener, const char *address, struct failure *failure);

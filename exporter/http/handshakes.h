/*
 * With epoll, libmicrohttpd tries an unfinished TLS handshake again and again without waiting, so one silent
 * client would take a whole core. Such connections are suspended, and watched here.
 */
#pragma once

#include "exporter/http/clients.h"

/* After each run of the daemon. Closes those that took too long; returns the ms until the next will, or -1.
 */
int handshakes_park(struct clients *clients);

void handshakes_wake(struct clients *clients);			       /* when `parked_fd` is readable */
void handshake_resume(struct clients *clients, struct client *client); /* if it is parked */

/*
 * All that passes between the listener and the privileged side. The listener sends the supervisor one byte
 * and a socket to answer on. It sends the reader one byte for each sweep. Neither takes a path or any other
 * text.
 */
#pragma once

#include "collectors/base/records.h"

enum request { REQUEST_READER, REQUEST_POOL };

/* `fd` may be -1. Never blocks. Returns 0 or -errno. */
int send_byte(int socket, unsigned char byte, int fd);

/* The byte, or -errno; -EPIPE at the end. `*fd` is -1 unless one came with it. */
int receive_byte(int socket, int *fd);

/* These return 0 or -errno. */
int send_sweep(int socket, const struct sweep *sweep);
int receive_sweep(int socket, struct arena *arena, struct sweep *sweep);

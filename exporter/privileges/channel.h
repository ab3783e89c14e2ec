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

/* One side's ends, between the listener and the reader. A round trip costs half of what it does on a socket.
 */
struct pipes {
	int in, out;
};

#define NO_PIPES ((struct pipes){ -1, -1 })

/*
 * The reader's side, which blocks. It makes the pipes, so that it writes to nothing that the listener chose.
 * Each int is 0 or -errno.
 */
int offer_pipes(int socket, struct pipes *pipes);
bool await_question(const struct pipes *pipes); /* false at the end */
int send_sweep(const struct pipes *pipes, const struct sweep *sweep);

/* The listener's side. -EAGAIN is a reader that has hung. */
int take_pipes(int socket, struct pipes *pipes);
int ask_for_sweep(const struct pipes *pipes); /* never blocks */
int receive_sweep(const struct pipes *pipes, int wait_ms, struct arena *arena, struct sweep *sweep);
void pipes_close(struct pipes *pipes);

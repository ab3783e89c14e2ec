#include "exporter/privileges/channel.h"

#include "collectors/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define RECORDS_MAX (1 << 20) /* in one list */
#define PARTS 4

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_LEN(sizeof(int))];
};

int send_byte(int socket, unsigned char byte, int fd)
{
	union one_descriptor control = { { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control.space) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int receive_byte(int socket, int *fd)
{
	unsigned char byte = 0;
	union one_descriptor control = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control.space) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	*fd = -1;
	if (got <= 0)
		return got ? -errno : -EPIPE;
	if (message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return byte;
}

int offer_pipes(int socket, struct pipes *pipes)
{
	int asks[2], answers[2];

	if (pipe2(asks, O_CLOEXEC) < 0 || pipe2(answers, O_CLOEXEC) < 0)
		return -errno;

	CLEANUP(close_fd) int ask = asks[1];
	CLEANUP(close_fd) int answer = answers[0];

	*pipes = (struct pipes){ .in = asks[0], .out = answers[1] };
	if (fcntl(ask, F_SETFL, O_NONBLOCK) < 0 || fcntl(answer, F_SETFL, O_NONBLOCK) < 0)
		return -errno;
	return send_byte(socket, 0, answer) ?: send_byte(socket, 0, ask);
}

static int take_descriptor(int socket, int *fd)
{
	int byte = receive_byte(socket, fd);

	/* The kernel drops a descriptor for which we have no room. */
	return byte < 0 ? byte : *fd < 0 ? -EMFILE : 0;
}

int take_pipes(int socket, struct pipes *pipes)
{
	return take_descriptor(socket, &pipes->in) ?: take_descriptor(socket, &pipes->out);
}

void pipes_close(struct pipes *pipes)
{
	close_fd(&pipes->in);
	close_fd(&pipes->out);
	*pipes = NO_PIPES;
}

int ask_for_sweep(const struct pipes *pipes)
{
	return write(pipes->out, "", 1) < 0 ? -errno : 0;
}

bool await_question(const struct pipes *pipes)
{
	return TEMP_FAILURE_RETRY(read(pipes->in, &(char){ 0 }, 1)) == 1;
}

/* With readv or writev. Only the listener's ends ever say EAGAIN, and then it waits. */
static int transfer(typeof(readv) move, int fd, struct iovec *parts, int count, int wait_ms)
{
	for (size_t done = 0;;) {
		for (; count && done >= parts->iov_len; parts++, count--)
			done -= parts->iov_len;
		if (!count)
			return 0;
		*parts = (struct iovec){ (char *)parts->iov_base + done, parts->iov_len - done };

		ssize_t moved = TEMP_FAILURE_RETRY(move(fd, parts, count));

		if (moved == 0)
			return -EPIPE;
		if (moved < 0 && errno != EAGAIN)
			return -errno;
		if (moved < 0 && poll(&(struct pollfd){ fd, POLLIN }, 1, wait_ms) == 0)
			return -EAGAIN;
		done = moved < 0 ? 0 : moved;
	}
}

#define PART(list) ((struct iovec){ (list).at, (list).count * sizeof(*(list).at) })

int send_sweep(const struct pipes *pipes, const struct sweep *sweep)
{
	struct sweep head = *sweep;
	struct iovec parts[PARTS] = {
		{ &head, sizeof(head) }, PART(sweep->processes), PART(sweep->clients), PART(sweep->cgroups)
	};

	/* Our addresses are none of the listener's business. */
	head.processes.at = NULL;
	head.clients.at = NULL;
	head.cgroups.at = NULL;
	return transfer(writev, pipes->out, parts, PARTS, 0);
}

#define MAKE_ROOM(arena, list)                                                                               \
	((list).count <= RECORDS_MAX &&                                                                      \
	 (!(list).count || ((list).at = arena_alloc(arena, PART(list).iov_len))))

int receive_sweep(const struct pipes *pipes, int wait_ms, struct arena *arena, struct sweep *sweep)
{
	int error = transfer(readv, pipes->in, &(struct iovec){ sweep, sizeof(*sweep) }, 1, wait_ms);

	if (error)
		return error;
	if (!MAKE_ROOM(arena, sweep->processes) || !MAKE_ROOM(arena, sweep->clients) ||
	    !MAKE_ROOM(arena, sweep->cgroups))
		return -ENOMEM;
	return transfer(
		readv, pipes->in,
		(struct iovec[]){ PART(sweep->processes), PART(sweep->clients), PART(sweep->cgroups) },
		PARTS - 1, wait_ms);
}

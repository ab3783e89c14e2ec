#include "exporter/privileges/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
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

static int transfer(int socket, struct iovec *parts, size_t count, bool sending)
{
	for (size_t done = 0;;) {
		for (; count && done >= parts->iov_len; parts++, count--)
			done -= parts->iov_len;
		if (!count)
			return 0;
		*parts = (struct iovec){ (char *)parts->iov_base + done, parts->iov_len - done };

		struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };
		ssize_t moved = TEMP_FAILURE_RETRY(sending ? sendmsg(socket, &message, MSG_NOSIGNAL)
							   : recvmsg(socket, &message, 0));

		if (moved <= 0)
			return moved ? -errno : -EPIPE;
		done = moved;
	}
}

#define PART(list) ((struct iovec){ (list).at, (list).count * sizeof(*(list).at) })

int send_sweep(int socket, const struct sweep *sweep)
{
	struct sweep head = *sweep;
	struct iovec parts[PARTS] = {
		{ &head, sizeof(head) }, PART(sweep->processes), PART(sweep->clients), PART(sweep->cgroups)
	};

	/* Our addresses are none of the listener's business. */
	head.processes.at = NULL;
	head.clients.at = NULL;
	head.cgroups.at = NULL;
	return transfer(socket, parts, PARTS, true);
}

#define MAKE_ROOM(arena, list)                                                                               \
	((list).count <= RECORDS_MAX &&                                                                      \
	 (!(list).count || ((list).at = arena_alloc(arena, PART(list).iov_len))))

int receive_sweep(int socket, struct arena *arena, struct sweep *sweep)
{
	int error = transfer(socket, &(struct iovec){ sweep, sizeof(*sweep) }, 1, false);

	if (error)
		return error;
	if (!MAKE_ROOM(arena, sweep->processes) || !MAKE_ROOM(arena, sweep->clients) ||
	    !MAKE_ROOM(arena, sweep->cgroups))
		return -ENOMEM;
	return transfer(
		socket,
		(struct iovec[]){ PART(sweep->processes), PART(sweep->clients), PART(sweep->cgroups) },
		PARTS - 1, false);
}

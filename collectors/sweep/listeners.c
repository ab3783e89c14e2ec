#include "collectors/sweep/listeners.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/sweep/programs.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define FOUND_NS (30 * SECOND)
#define NOT_FOUND_NS (2 * SECOND)

enum { LOCAL = 1, STATE = 3, UID = 7, INODE = 9 }; /* columns */

struct listener {
	struct in6_addr address; /* an IPv4 one is mapped */
	int port, uid;
	uint64_t inode;
};

struct listeners {
	struct listener *at;
	size_t count;
};

static const char *column(const char *line, int index)
{
	for (line += strspn(line, " "); index > 0; index--) {
		line += strcspn(line, " \n");
		line += strspn(line, " ");
	}
	return line;
}

int listener_port(const char *line)
{
	const char *local = column(line, LOCAL), *colon = local + strcspn(local, ": \n");

	return *colon == ':' && after(column(line, STATE), "0A ")
		       ? (int)(strtoul(colon + 1, NULL, 16) & UINT16_MAX)
		       : 0;
}

/* The kernel prints each 32 bits of the address as a number in the host's byte order. */
static struct in6_addr parse_address(const char *text)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };
	size_t words = strcspn(text, ":") == 32 ? 4 : 1;

	for (size_t i = 0; i < words; i++) {
		char word[9];

		COPY(word, text + 8 * i);
		address.s6_addr32[4 - words + i] = (uint32_t)strtoul(word, NULL, 16);
	}
	return address;
}

/* Of the network namespace of `process`, which is a PID or "self". */
static struct listeners read_listeners(struct reader *files, struct arena *arena, const char *process)
{
	struct listeners listeners = { 0 };

	for (int six = 0; six < 2; six++) {
		char *rest = read_file(files, ROOT_PROC | FILE_LARGE, "%s/net/tcp%s", process, six ? "6" : "")
				     .data;

		for (const char *line; (line = strsep(&rest, "\n"));)
			if (listener_port(line))
				*PUSH(arena, listeners) =
					(struct listener){ parse_address(column(line, LOCAL)),
							   listener_port(line),
							   (int)strtol(column(line, UID), NULL, 10),
							   strtoull(column(line, INODE), NULL, 10) };
	}
	return listeners;
}

static bool has_socket(const struct buffer *sockets, uint64_t inode)
{
	for (size_t at = 0; at < sockets->size; at += sizeof(inode))
		if (memcmp(sockets->data + at, &inode, sizeof(inode)) == 0)
			return true;
	return false;
}

/* Where its descriptors are closed to us, its user and the port that it should have must do. */
static bool is_its_own(const struct listening *listening, const struct process_record *record,
		       const struct listener *listener)
{
	if (is_known(record->descriptors))
		return has_socket(&listening->sockets, listener->inode);
	return listener->uid == record->uid && listener->port == program_port(record);
}

static struct door door_of(struct reader *files, const struct listener *listener)
{
	struct door door = { REACH_LOOPBACK, listener->port };
	struct in6_addr address = listener->address;

	if (IN6_IS_ADDR_V4MAPPED(&address)) {
		if (!address.s6_addr32[3])
			address.s6_addr32[3] = htonl(INADDR_LOOPBACK);
		inet_ntop(AF_INET, &address.s6_addr32[3], door.host, sizeof(door.host));
		door.reach = after(door.host, "127.") ? REACH_LOOPBACK : REACH_ADDRESS;
	} else if (IN6_IS_ADDR_UNSPECIFIED(&address)) {
		/* It may refuse IPv4, and then another process may have that port. With IPv6 off it does not.
		 */
		COPY(door.host, is_true(read_count(files, ROOT_PROC, "sys/net/ipv6/conf/lo/disable_ipv6"))
					? "127.0.0.1"
					: "::1");
	} else {
		inet_ntop(AF_INET6, &address, door.host, sizeof(door.host));
		door.reach = IN6_IS_ADDR_LOOPBACK(&address) ? REACH_LOOPBACK : REACH_ADDRESS;
	}
	return door;
}

static void add_port(int *ports, int port)
{
	for (size_t i = 0; i < PORTS_MAX; i++) {
		if (!ports[i] || ports[i] == port) {
			ports[i] = port;
			return;
		}
	}
}

static void look(struct reader *files, int task, struct listening *listening,
		 const struct process_record *record)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct listeners all = read_listeners(files, &arena, arena_printf(&arena, "%d", task));
	int port = program_port(record);
	bool shared = false;

	*listening = (struct listening){ .sockets = listening->sockets };
	FOR_EACH (listener, all)
		if (listener->port == port && is_its_own(listening, record, listener))
			add_port(listening->ports, port);
	FOR_EACH (listener, all)
		if (is_its_own(listening, record, listener))
			add_port(listening->ports, listener->port);
	/* The environment may have moved it. Among several ports we do not guess. */
	if (!listening->ports[1] && !record->named_port && program_port_moves(record))
		port = listening->ports[0];
	FOR_EACH (listener, all) {
		if (listener->port == port && listening->door.reach != REACH_LOOPBACK &&
		    is_its_own(listening, record, listener)) {
			listening->door = door_of(files, listener);
			listening->inode = listener->inode;
		}
	}
	if (!listening->inode)
		return;
	all = read_listeners(files, &arena, "self");
	FOR_EACH (listener, all)
		shared |= listener->inode == listening->inode;
	if (!shared)
		listening->door.reach = REACH_NAMESPACE;
}

void listening_update(struct listening *listening, struct buffer *sockets)
{
	bool same = sockets->size == listening->sockets.size &&
		    (!sockets->size || memcmp(sockets->data, listening->sockets.data, sockets->size) == 0);

	/* Clients come and go all the time, and only the door matters. */
	if (!same && !has_socket(sockets, listening->inode))
		listening->due_ns = 0;
	listening->ran = true;
	buffer_free(&listening->sockets);
	listening->sockets = *sockets;
	*sockets = (struct buffer){ 0 };
}

void listening_read(struct reader *files, int task, int64_t now_ns, struct listening *listening,
		    struct process_record *record)
{
	bool may_listen = listening->sockets.size || !is_known(record->descriptors) || listening->ports[0];

	if (listening->ran && may_listen &&
	    (now_ns >= listening->due_ns || !files->roots->kernel[ROOT_PROC])) {
		look(files, task, listening, record);
		listening->due_ns = now_ns + (listening->ports[0] ? FOUND_NS : NOT_FOUND_NS);
	}
	memcpy(record->ports, listening->ports, sizeof(record->ports));
	record->door = listening->door;
}

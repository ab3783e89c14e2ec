/* The TCP ports that a process listens on, from the tables in /proc. Nothing here touches the network. */
#pragma once

#include "collectors/base/files.h"
#include "collectors/base/records.h"

struct listening {
	struct buffer sockets; /* the inodes of all that the process has, as uint64_t */
	bool ran;	       /* since the last look, so something may have changed */
	int64_t due_ns;	       /* of the next look */
	uint64_t inode;	       /* of the door */
	int ports[PORTS_MAX];
	struct door door;
};

/* Takes over the sockets that an inspection found. */
void listening_update(struct listening *listening, struct buffer *sockets);

/* Fills the record's ports and door. The tables are costly to read, so what was found stands for a while. */
void listening_read(struct reader *files, int task, int64_t now_ns, struct listening *listening,
		    struct process_record *record);

/* The port of a line of net/tcp or net/tcp6 if it is a listener's, else 0. */
int listener_port(const char *line);

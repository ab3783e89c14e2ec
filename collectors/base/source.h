/* The contract between the scrape and whatever it reads. */
#pragma once

#include "collectors/base/files.h"
#include "collectors/base/registry.h"

/* How a process without privileges gets what takes them. */
struct privileged {
	void (*prepare)(void); /* optional before sweep(), which then need not wait so long; never blocks */
	void (*sweep)(struct arena *arena, struct sweep *sweep);
	int (*open_pool)(void); /* TTM's file, or -errno */
};

/* What the command line tells the collectors. */
struct source_options {
	struct roots roots;
	int64_t page_bytes;
	const char *vulkaninfo_file;
	const struct privileged *privileged; /* NULL to read with what we have */
	int listener_pid; /* its many open counters are not worth searching; 0 for a one-shot command */
	bool one_shot;	  /* there will be no later scrape to pick up slow work */
	bool as_service;  /* our user is a service account, which need not be able to open a GPU */
};

/* One run of one source, on any thread. Nothing in it is shared with another source. */
struct run {
	const struct source *source;
	const struct source_options *options;
	struct reader *files;
	struct arena *arena; /* for the result; emptied before the next run */
	void *state;	     /* zeroed at first, then kept from run to run */
	union {
		const char *key;
		const char *card;   /* with SCOPE_CARD: its name */
		const char *cgroup; /* with SCOPE_CGROUP: its path */
	};
	const struct server_config *server; /* with SCOPE_SERVER */
	int64_t deadline_ns;
};

/* Whether a source fills a member of the registry, of each card, of each cgroup or of each server. */
enum scope { SCOPE_HOST, SCOPE_CARD, SCOPE_CGROUP, SCOPE_SERVER, SCOPE_COUNT };

/* The smallest thing that can get stuck. */
struct source {
	void (*read)(struct run *run, void *result);
	enum scope scope;
	size_t offset, size; /* of the member that it fills */
	const char *name;    /* of that member, which a capture stores */
	size_t readings;     /* how many that member starts with */
	const char *file;    /* for a `read` that serves several sources */
	size_t state_size;
	void (*release)(void *state);
	int64_t valid_ns;    /* for facts about the set-up, not counters: how long a good result stands */
	int64_t patience_ns; /* how long a one-shot command waits for it, if longer than the deadline */
	bool lists_devices;  /* its result stands while the kernel announces no device event */
	bool waits;	     /* on another program, so others should not queue behind it */
};

#define FILLS(type, member, count)                                                                           \
	.offset = offsetof(type, member), .size = sizeof(((type *)0)->member), .readings = (count),          \
	.name = #member
#define FILLS_HOST(member, count) .scope = SCOPE_HOST, FILLS(struct registry, member, count)
#define FILLS_CARD(member, count) .scope = SCOPE_CARD, FILLS(struct card, member, count)
#define FILLS_CGROUP(member, count) .scope = SCOPE_CGROUP, FILLS(struct cgroup_reading, member, count)

/* A card's device folder, below ROOT_SYS; the argument is the card's name. */
#define CARD_DEVICE "class/drm/%s/device"

/* The sources that one --collector.NAME switches. */
struct collector {
	const char *name, *help;
	bool opt_in;
	const struct source *sources; /* ends with an empty one */
};

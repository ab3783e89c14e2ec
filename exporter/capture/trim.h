/* Cuts what a scrape read down to what a replay needs. */
#pragma once

#include "collectors/base/source.h"

/* Sorted, so that a text is found by its start. */
struct texts {
	const char **at;
	size_t count;
};

struct trimmer {
	struct arena *arena;
	const struct roots *roots;
	const struct registry *registry;
	const struct notes *read; /* settled */
	LIST(int) members;	  /* the sweep's processes, and the threads that stand for them */
	LIST(int) ancestors;	  /* between those and their servers */
	const char *cgroups;	  /* the members' cgroup files, end to end */
	struct texts ids;	  /* the long runs of hex digits in those */
	struct texts folders;	  /* the workloads' cgroups, each with a slash at its end */
};

/* Appends to `out` the part of the note's data that is saved. */
typedef void trim_function(struct trimmer *trimmer, const struct note *note, struct buffer *out);

/* Whether an item of a listing, or a line of a file, is saved. */
typedef bool trim_test(const struct trimmer *trimmer, const struct note *note, const char *item);

void trim_notes(const struct roots *roots, const struct registry *registry, const struct notes *read,
		struct notes *kept);

/* For the parts below. */
void keep_items(struct trimmer *trimmer, const struct note *note, trim_test *test, struct buffer *out);
void keep_lines(const char *text, const char *const *starts, struct buffer *out);

/* trim_processes.c */
void choose_processes(struct trimmer *trimmer);
bool is_of_process(const struct note *note);
bool trim_process(struct trimmer *trimmer, const struct note *note,
		  struct buffer *out); /* false to drop it */
trim_function trim_pids, trim_mounts;

/* trim_containers.c */
void index_cgroups(struct trimmer *trimmer);
trim_function trim_docker, trim_podman, trim_pod_links, trim_cgroups;
bool names_member(const struct trimmer *trimmer, const char *id);
bool leads_to_workload(const struct trimmer *trimmer, const char *folder);
void rename_homes(const struct trimmer *trimmer, struct notes *kept);

/* trim_replies.c */
trim_function trim_reply;

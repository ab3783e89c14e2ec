/*
 * Containers' names, from the files that their runtimes keep. Each function leaves the record as it
 * was if it finds no name. `cache` is a JSON object, empty at first, that spares a second read of any
 * file. `uid` is the owner of a rootless container, and otherwise 0.
 */
#pragma once

#include "collectors/base/files.h"
#include "collectors/base/records.h"

#include <jansson.h>

#define CONTAINER_ID_DIGITS 64
#define HEX_DIGITS "0123456789abcdef"

void name_docker(struct reader *reader, json_t *cache, int uid, const char *id, struct cgroup_record *cgroup);
void name_podman(struct reader *reader, json_t *cache, int uid, const char *id, struct cgroup_record *cgroup);
void name_pod(struct reader *reader, json_t *cache, const char *id, struct cgroup_record *cgroup);

/* Parses one container's JSON at `*at`, within bounds, and moves past it. NULL if it cannot. */
json_t *next_description(const char **at);

/* The same for Podman's list of them, from its start on. NULL also at an entry that has no `id`. */
json_t *next_of_podman(const char **at);

struct passwd_line {
	int uid;	  /* -1 if the line has none */
	const char *home; /* without its first slash */
};

/* Cuts the next line out of the text of etc/passwd. `*rest` is NULL after the last. */
struct passwd_line next_passwd_line(char **rest);

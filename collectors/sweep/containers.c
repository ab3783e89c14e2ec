#include "collectors/sweep/containers.h"

#include "collectors/base/text.h"

#include <stdio.h>

#define RUNTIME_FILE (ROOT_FS | FILE_LARGE | FILE_FOREIGN)
#define STORE_MAX_CONTAINERS 4096
#define SHORT_ID_DIGITS 12 /* the kubelet cuts the end off a long link name */

/* The cache's table for one kind of name and one user; `*fresh` if it is yet to be filled. */
static json_t *table(json_t *cache, const char *kind, int uid, bool *fresh)
{
	char key[32];

	snprintf(key, sizeof(key), "%s %d", kind, uid);
	*fresh = !json_object_get(cache, key);
	if (*fresh)
		json_object_set_new(cache, key, json_object());
	return json_object_get(cache, key);
}

static void remember(json_t *names, const char *key, const char *name)
{
	json_object_set_new_nocheck(names, key, json_string_nocheck(name ?: ""));
}

static const char *recall(const json_t *names, const char *key)
{
	return json_string_value(json_object_get(names, key));
}

struct passwd_line next_passwd_line(char **rest)
{
	char *line = strsep(rest, "\n"), *fields[6];

	for (size_t i = 0; i < COUNT(fields); i++)
		fields[i] = strsep(&line, ":");
	return fields[5] ? (struct passwd_line){ numbered(fields[2], ""), fields[5] + strspn(fields[5], "/") }
			 : (struct passwd_line){ -1, "" };
}

/* From etc/passwd and not NSS, which would ask a socket and ignore the root. Empty if it is not there. */
static const char *home_folder(struct reader *reader, json_t *cache, int uid)
{
	bool fresh;
	json_t *user = table(cache, "user", uid, &fresh);
	char *rest = fresh ? read_file(reader, RUNTIME_FILE, "etc/passwd").data : NULL;

	while (rest) {
		struct passwd_line line = next_passwd_line(&rest);

		if (line.uid == uid && uid >= 0) {
			remember(user, "home", line.home);
			break;
		}
	}
	return recall(user, "home") ?: "";
}

/* Bounded, as parsing can take 100 times the size. The parser's complaints quote the file, so they are
 * dropped. */
json_t *next_description(const char **at)
{
	json_error_t error;
	json_t *value = json_loadb(*at, strnlen(*at, MEDIUM_FILE_MAX_BYTES),
				   JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);

	if (value)
		*at += error.position;
	return value;
}

static bool read_docker(struct reader *reader, json_t *names, const char *base, const char *store,
			const char *id)
{
	const char *text = read_file(reader, ROOT_FS | FILE_MEDIUM | FILE_FOREIGN,
				     "%s/%s/containers/%s/config.v2.json", base, store, id)
				   .data;
	json_auto_t *config = next_description(&text);
	const char *name = recall(config, "Name") ?: "";

	remember(names, id, after(name, "/") ?: name);
	return name[0];
}

void name_docker(struct reader *reader, json_t *cache, int uid, const char *id, struct cgroup_record *cgroup)
{
	bool fresh;
	json_t *names = table(cache, "docker", uid, &fresh);

	if (!recall(names, id)) {
		const char *home = uid ? home_folder(reader, cache, uid) : "";

		if (home[0])
			read_docker(reader, names, home, ".local/share/docker", id);
		else if (!uid && !read_docker(reader, names, "var", "lib/docker", id))
			read_docker(reader, names, "var", "snap/docker/common/var-lib-docker", id);
	}
	COPY(cgroup->name, recall(names, id) ?: "");
}

/* The list is parsed an entry at a time, which bounds the memory that a user's file can cost. */
json_t *next_of_podman(const char **at)
{
	*at += strspn(*at, "[, \t\r\n");

	json_auto_t *entry = **at == '{' ? next_description(at) : NULL;

	return recall(entry, "id") ? json_incref(entry) : NULL;
}

static void add_podman_list(json_t *names, const char *text)
{
	for (int entries = 0; entries < STORE_MAX_CONTAINERS; entries++) {
		json_auto_t *entry = next_of_podman(&text);

		if (!entry)
			return;
		remember(names, recall(entry, "id"),
			 json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
	}
}

static void read_podman(struct reader *reader, json_t *names, const char *base, const char *store)
{
	static const char *const drivers[] = { "overlay", "btrfs", "zfs", "vfs" };
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	for (size_t i = 0; i < COUNT(drivers) * COUNT(lists); i++) {
		struct text text =
			read_file(reader, RUNTIME_FILE, "%s/%s/containers/storage/%s-containers/%s", base,
				  store, drivers[i / COUNT(lists)], lists[i % COUNT(lists)]);

		add_podman_list(names, text.data);
	}
}

void name_podman(struct reader *reader, json_t *cache, int uid, const char *id, struct cgroup_record *cgroup)
{
	bool fresh;
	json_t *names = table(cache, "podman", uid, &fresh);
	const char *base = uid ? home_folder(reader, cache, uid) : "var";

	if (fresh && base[0])
		read_podman(reader, names, base, uid ? ".local/share" : "lib");
	COPY(cgroup->name, recall(names, id) ?: "");
}

/* The kubelet names each link POD_NAMESPACE_CONTAINER-ID.log. */
static void read_pod_links(struct reader *reader, json_t *names)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct names links = read_folder(reader, &arena, ROOT_FS, "var/log/containers");

	FOR_EACH (link, links.list) {
		const char *dash = strrchr(*link, '-');

		if (dash && strspn(dash + 1, HEX_DIGITS) >= SHORT_ID_DIGITS && ends_with(dash, ".log"))
			remember(names, arena_copy(&arena, dash + 1, SHORT_ID_DIGITS),
				 arena_copy(&arena, *link, dash - *link));
	}
}

void name_pod(struct reader *reader, json_t *cache, const char *id, struct cgroup_record *cgroup)
{
	bool fresh;
	json_t *names = table(cache, "pod", 0, &fresh);
	char short_id[SHORT_ID_DIGITS + 1], link[NAME_MAX_BYTES], *container = link;

	if (fresh)
		read_pod_links(reader, names);
	COPY(short_id, id);
	COPY(link, recall(names, short_id) ?: "");

	const char *pod = strsep(&container, "_"), *namespace = strsep(&container, "_");

	if (!container)
		return;
	COPY(cgroup->namespace, namespace);
	COPY(cgroup->pod, pod);
	COPY(cgroup->container, container);
	if (snprintf(cgroup->name, sizeof(cgroup->name), "%s/%s/%s", namespace, pod, container) < 0)
		cgroup->name[0] = '\0';
}

#include "collectors/sweep/cgroup_names.h"

#include "collectors/base/text.h"
#include "collectors/sweep/containers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#define SEARCH_MAX_CGROUPS 20000

/* Units that hold whatever a person started, so that their name and charge say nothing of one process. */
static const char *const shared_units[] = {
	"app-*",	  "run-*",
	"dbus.service",	  "dbus-*",
	"ssh.service",	  "ssh@*",
	"sshd.service",	  "sshd@*",
	"dropbear*",	  "getty@*",
	"*-getty@*",	  "console-getty.service",
	"autovt@*",	  "display-manager.service",
	"gdm.service",	  "gdm3.service",
	"sddm.service",	  "lightdm.service",
	"lxdm.service",	  "xdm.service",
	"greetd.service", "*-terminal-server.service",
	"foot-server*",	  "tmux.service",
	"tmux@*",	  "screen@*",
	"org.gnome.*",	  "gnome-shell*",
	"gnome-session*", "plasma-*",
	"wayland-wm@*",	  "niri.service",
	"sway.service",
};

/* A walk down a path, one component at a time. */
struct walk {
	struct reader *reader;
	json_t *containers;
	struct cgroup_record *cgroup;
	const char *parent, *part;
	const char *service; /* the deepest so far; else NULL */
	int uid;	     /* of the user whose slice this is; else 0 */
	bool in_pod;
};

void name_cache_free(struct name_cache *cache)
{
	json_decref(cache->containers);
	json_decref(cache->cgroups);
	*cache = (struct name_cache){ 0 };
}

static bool matches(const char *text, const char *pattern)
{
	return fnmatch(pattern, text, 0) == 0;
}

/* Takes a unit's name, less its last `cut` bytes, with systemd's \xNN undone. */
static void name_from_unit(struct cgroup_record *cgroup, const char *unit, size_t cut)
{
	const char *end = unit + strlen(unit) - cut;
	size_t size = 0;

	while (unit < end && size < sizeof(cgroup->name) - 1) {
		const char *hex = after(unit, "\\x");
		long byte = 0;

		if (hex && isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]))
			byte = strtol((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
		cgroup->name[size++] = (char)(byte ?: *unit);
		unit += byte ? strlen("\\xNN") : 1;
	}
	cgroup->name[size] = '\0';
}

static bool is_shared(const char *unit)
{
	for (size_t i = 0; i < COUNT(shared_units); i++)
		if (matches(unit, shared_units[i]))
			return true;
	return false;
}

/* Splits [RUNTIME-]ID[.scope], leaving the runtime with its separator in `prefix`. */
static bool split_id(const char *part, char prefix[CGROUP_PATH_BYTES], char id[CONTAINER_ID_DIGITS + 1])
{
	size_t length = strlen(part) - (ends_with(part, ".scope") ? strlen(".scope") : 0);

	if (length < CONTAINER_ID_DIGITS)
		return false;

	size_t start = length - CONTAINER_ID_DIGITS;

	text_copy(prefix, start + 1, part);
	text_copy(id, CONTAINER_ID_DIGITS + 1, part + start);
	return strspn(id, HEX_DIGITS) == CONTAINER_ID_DIGITS && (start == 0 || strchr("-:", part[start - 1]));
}

static bool container_by_id(const struct walk *walk)
{
	char prefix[CGROUP_PATH_BYTES], id[CONTAINER_ID_DIGITS + 1];
	struct cgroup_record *cgroup = walk->cgroup;

	/* conmon watches a container from outside it. */
	if (!split_id(walk->part, prefix, id) || ends_with(prefix, "conmon-"))
		return false;
	if (walk->in_pod || equal(prefix, "cri-containerd-") || equal(prefix, "crio-")) {
		name_pod(walk->reader, walk->containers, id, cgroup);
		cgroup->kind = WORKLOAD_POD;
	} else if (equal(prefix, "libpod-payload-") && walk->service && !is_shared(walk->service)) {
		name_from_unit(cgroup, walk->service, 0);
	} else if (after(prefix, "libpod-")) {
		name_podman(walk->reader, walk->containers, walk->uid, id, cgroup);
	} else if (equal(prefix, "docker-") || !prefix[0]) {
		name_docker(walk->reader, walk->containers, walk->uid, id, cgroup);
	} else {
		return equal(prefix, "nerdctl-");
	}
	return true;
}

static bool container_by_name(const struct walk *walk)
{
	const char *part = walk->part, *parent = walk->parent;

	if (matches(part, "lxc.payload.?*"))
		COPY(walk->cgroup->name, after(part, "lxc.payload."));
	else if (equal(parent, "lxc") || equal(parent, "lxc.payload"))
		COPY(walk->cgroup->name, part);
	else if (matches(part, "machine-?*.scope"))
		name_from_unit(walk->cgroup, after(part, "machine-"), strlen(".scope"));
	else if (matches(part, "systemd-nspawn@?*.service"))
		name_from_unit(walk->cgroup, after(part, "systemd-nspawn@"), strlen(".service"));
	else
		return false;
	return true;
}

/* Sets the kind and name from the record's path, and cuts that back to the workload's cgroup. */
static void name_path(struct reader *reader, json_t *containers, struct cgroup_record *cgroup)
{
	struct walk walk = { reader, containers, cgroup, .parent = "" };
	char parts[CGROUP_PATH_BYTES], *rest;

	COPY(parts, cgroup->path);
	for (walk.part = strtok_r(parts, "/", &rest); walk.part; walk.part = strtok_r(NULL, "/", &rest)) {
		/* Seen from another pod, a path may start below kubepods, at podUUID. */
		walk.in_pod |= strstr(walk.part, "kubepods") || matches(walk.part, "pod*-*-*-*-*");
		cgroup->kind = WORKLOAD_CONTAINER;
		if (container_by_id(&walk) || container_by_name(&walk)) {
			cgroup->path[walk.part - parts + strlen(walk.part)] = '\0';
			return;
		}

		const char *end;
		struct reading uid =
			parse_leading(after(walk.part, "user-") ?: after(walk.part, "user@"), &end);

		/* The outermost counts: below it, a user names cgroups as they like. */
		if (!walk.uid && is_known(uid) && uid.value <= INT32_MAX)
			walk.uid = (int)uid.value;
		if (ends_with(walk.part, ".service") && !after(walk.part, "user@"))
			walk.service = walk.part;
		walk.parent = walk.part;
	}
	cgroup->kind = walk.service && !is_shared(walk.service) ? WORKLOAD_SERVICE : WORKLOAD_PROCESS;
	if (cgroup->kind == WORKLOAD_SERVICE) {
		name_from_unit(cgroup, walk.service, 0);
		cgroup->path[walk.service - parts + strlen(walk.service)] = '\0';
	}
}

/* Every cgroup's path, by its last component. Empty if some were missed, as no match would then be sure. */
static json_t *index_cgroups(struct reader *reader)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	LIST(const char *) paths = { 0 };
	json_t *index = json_object();
	bool whole = true;

	*PUSH(&arena, paths) = "";
	for (size_t i = 0; i < paths.count && whole; i++) {
		const char *path = paths.at[i];
		struct names children =
			read_folder(reader, &arena, ROOT_SYS | ONLY_FOLDERS, "fs/cgroup%s", path);

		FOR_EACH (child, children.list) {
			const char *below = arena_printf(&arena, "%s/%s", path, *child);

			if (strlen(below) >= CGROUP_PATH_BYTES)
				continue;
			*PUSH(&arena, paths) = below;
			if (!json_object_get(index, *child))
				json_object_set_new_nocheck(index, *child, json_array());
			json_array_append_new(json_object_get(index, *child), json_string_nocheck(below));
		}
		whole = !is_unknown(reading_optional(unreadable(children.error))) && !arena.failed &&
			paths.count <= SEARCH_MAX_CGROUPS;
	}
	if (!whole)
		json_object_clear(index);
	return index;
}

/* The only cgroup whose path ends in `tail`, or NULL. */
static const char *find_cgroup(struct reader *reader, struct name_cache *cache, const char *tail)
{
	const char *found = NULL;

	if (!cache->cgroups)
		cache->cgroups = index_cgroups(reader);

	const json_t *paths = json_object_get(cache->cgroups, base_name(tail));

	for (size_t i = 0; i < json_array_size(paths); i++) {
		const char *path = json_string_value(json_array_get(paths, i));

		if (!ends_with(path, tail))
			continue;
		if (found)
			return NULL;
		found = path;
	}
	return found;
}

/* The path on the line ID:CONTROLLERS:PATH that lists `controller`, which is empty for v2; or NULL. */
static const char *path_under(const char *text, const char *controller)
{
	for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
		const char *at = line + strspn(line, "0123456789");
		bool listed = false;

		if (at == line || *at != ':')
			continue;
		do {
			const char *end = after(++at, controller);

			at += strcspn(at, ",:\n");
			listed |= at == end;
		} while (*at == ',');
		if (listed && *at == ':')
			return at + 1;
	}
	return NULL;
}

/* What follows the /.. components with which a path leaves our cgroup namespace. */
static const char *skip_climb(const char *path)
{
	while (after(path, "/../") || equal(path, "/.."))
		path += strlen("/..");
	return path;
}

void cgroup_identify(struct reader *reader, struct name_cache *cache, const char *text,
		     struct cgroup_record *cgroup)
{
	const char *unified = path_under(text, ""), *memory = path_under(text, "memory");
	bool v1 = memory || !unified;
	const char *line = v1 ? path_under(text, "name=systemd") ?: memory : unified;
	char path[CGROUP_PATH_BYTES + 1];

	copy_line(path, sizeof(path), line);

	const char *tail = skip_climb(path);

	/* All of it, padding too, as the record may be sent to another process. */
	memset(cgroup, 0, sizeof(*cgroup));
	cgroup->kind = WORKLOAD_PROCESS;
	if (path[0] != '/' || strlen(path) >= CGROUP_PATH_BYTES || strstr(tail, "/../") ||
	    ends_with(tail, "/..")) {
		cgroup->state = unknown(text[0] ? REASON_MALFORMED : REASON_ABSENT);
		return;
	}

	const char *real = tail == path || v1 ? path : find_cgroup(reader, cache, tail);

	if (v1)
		cgroup->state = unknown(REASON_UNSUPPORTED);
	else
		cgroup->state = real ? known(1) : unknown(REASON_CONTAINERIZED);
	COPY(cgroup->path, real ?: path);
	if (!cache->containers)
		cache->containers = json_object();
	name_path(reader, cache->containers, cgroup);
}

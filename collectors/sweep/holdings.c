#include "collectors/sweep/holdings.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/icds.h"
#include "collectors/sweep/fdinfo.h"
#include "collectors/sweep/life.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>

#define DRM_MAJOR 226
#define RENAME_NS (30 * SECOND) /* a container's name may be written after it starts, or changed */

struct node_state {
	char name[24];
	bool asleep;
};

/* Reading an xe client's fdinfo wakes its card, and only the node tells beforehand which card that is. */
static bool would_wake(struct round *round, const char *node)
{
	FOR_EACH (known_node, round->nodes)
		if (equal(known_node->name, node))
			return known_node->asleep;

	struct node_state *state = PUSH(round->arena, round->nodes);

	COPY(state->name, node);
	state->asleep = after(read_file(round->files, ROOT_SYS | FILE_KEEP,
					"class/drm/%s/device/power/runtime_status", node)
				      .data,
			      "suspend") &&
			line_after(read_file(round->files, ROOT_SYS, "class/drm/%s/device/uevent", node).data,
				   "DRIVER=xe\n");
	return state->asleep;
}

/* O_PATH takes no permission on the node, and never reaches the driver, so it holds nothing. */
static bool is_only_path(const char *fdinfo)
{
	return strtoul(line_after(fdinfo, "flags:") ?: "", NULL, 8) & O_PATH;
}

/* A container may have a GPU's node under another's name. The kernel names each by its minor. */
static void correct_node(struct reader *files, int pid, int fd, struct client_record *client)
{
	dev_t device =
		files->roots->kernel[ROOT_PROC] ? device_number(files, ROOT_PROC, "%d/fd/%d", pid, fd) : 0;
	const char *stem = after(client->node, "card") ? "card" : "renderD";
	char path[32], target[48];

	if (major(device) != DRM_MAJOR || numbered(client->node, stem) == (int)minor(device))
		return;
	snprintf(client->node, sizeof(client->node), "%s%u", stem, minor(device));
	/* A replay has only the link to go by. */
	snprintf(path, sizeof(path), "%d/fd/%d", pid, fd);
	snprintf(target, sizeof(target), "/dev/dri/%s", client->node);
	reader_note(files, ROOT_PROC, (struct note){ NOTE_LINK, 0, path, target, strlen(target) });
}

static void read_client(struct round *round, int pid, int fd)
{
	struct text link = read_link(round->files, ROOT_PROC, "%d/fd/%d", pid, fd);
	struct client_record client = { .process = round->sweep->processes.count, .id = -1 };
	const char *node = device_node(link.data);

	if (!node) /* it has been closed */
		return;
	COPY(client.node, node);
	client.node[strcspn(client.node, " ")] = '\0'; /* " (deleted)" follows once the card is unplugged */
	correct_node(round->files, pid, fd, &client);
	/* NVIDIA's own nodes tell nothing in fdinfo. */
	if (after(node, "nvidia")) {
		COPY(client.driver, "nvidia");
		client.state = unknown(REASON_UNSUPPORTED);
	} else if (would_wake(round, client.node)) {
		client.state = unknown(REASON_SUSPENDED);
	}
	if (is_unknown(client.state)) {
		*PUSH(round->arena, round->sweep->clients) = client;
		return;
	}

	struct text text = read_file(round->files, ROOT_PROC, "%d/fdinfo/%d", pid, fd);

	/* It was closed at that moment, even if its number has been opened again since. */
	if (round->files->roots->kernel[ROOT_PROC] && reason_from_errno(text.error) == REASON_ABSENT)
		return;
	if (text.error)
		client.state = unreadable(text.error);
	else
		fdinfo_parse(text.data, &client);
	if (is_only_path(text.data)) {
		client.state = known(1);
		client.system.resident = known(0);
	}
	/* It may have been closed, or become another file, since the link was read. */
	if (!client.driver[0] && !device_node(read_link(round->files, ROOT_PROC, "%d/fd/%d", pid, fd).data))
		return;
	*PUSH(round->arena, round->sweep->clients) = client;
}

static void read_container_icds(struct reader *files, struct watched *watched)
{
	enum workload_kind kind = watched->cgroup.kind;
	char top[32];

	snprintf(top, sizeof(top), "%d/root/", watched->task);
	if (watched->fd_count && (kind == WORKLOAD_CONTAINER || kind == WORKLOAD_POD) &&
	    path_exists(files, ROOT_PROC, "%s", top))
		watched->cgroup.icds = icds_read(files, ROOT_PROC, top);
}

/* Read each time, since a process can be moved while it sleeps. */
static void read_cgroup(struct round *round, struct watched *watched)
{
	struct text text = read_file(round->files, ROOT_PROC, "%d/cgroup", watched->task);
	uint64_t hash = text_hash(text.data);
	bool fresh = round->files->roots->kernel[ROOT_PROC] && round->now_ns - watched->named_ns < RENAME_NS;

	if (text.error) {
		watched->cgroup =
			(struct cgroup_record){ .state = unreadable(text.error), .kind = WORKLOAD_PROCESS };
	} else if (hash != watched->cgroup_hash || !fresh) {
		watched->cgroup = (struct cgroup_record){ 0 };
		cgroup_identify(round->files, &round->names, text.data, &watched->cgroup);
		read_container_icds(round->files, watched);
		watched->named_ns = round->now_ns;
	}
	watched->cgroup_hash = hash;
}

static void read_status(struct reader *files, int task, struct process_record *record)
{
	struct text text = read_file(files, ROOT_PROC, "%d/status", task);
	const char *end;
	struct reading uid = parse_leading(line_after(text.data, "Uid:"), &end);

	record->uid = is_known(uid) ? (int)uid.value : -1;
	record->memory = record->swapped = unreadable(text.error);
	if (text.error)
		return;
	record->memory = reading_add(parse_kib(text.data, "RssAnon:"),
				     reading_optional(parse_kib(text.data, "RssShmem:")));
	record->swapped = reading_optional(parse_kib(text.data, "VmSwap:"));
}

bool process_read(struct round *round, struct watched *watched)
{
	struct process_record *record = &watched->record;
	size_t clients_before = round->sweep->clients.count;

	for (size_t i = 0; i < watched->fd_count; i++)
		read_client(round, watched->task, watched->fds[i]);
	read_status(round->files, watched->task, record);
	read_cgroup(round, watched);
	/* A runner that we know names its port, and a server may start any program as one. */
	if (is_server(record) || (record->started_by && !record->server_kind[0]))
		listening_read(round->files, watched->task, round->now_ns, &watched->listening, record);

	/* Last, so that everything above is known to have come from this very process. */
	struct life life = read_life(round->files, watched->task);

	if (life.over || life.started != watched->started) {
		round->sweep->clients.count = clients_before;
		return false;
	}
	*PUSH(round->arena, round->sweep->processes) = *record;
	return true;
}

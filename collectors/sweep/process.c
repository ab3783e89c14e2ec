#include "collectors/sweep/process.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/icds.h"
#include "collectors/sweep/fdinfo.h"
#include "collectors/sweep/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000
#define MAX_ANCESTORS 8
#define RENAME_NS (30 * SECOND) /* a container's name may be written after it starts, or changed */

/* From /proc/PID/stat. A tree may lack the file, and then every process has the same. */
struct life {
	bool over; /* it has exited or is exiting, or is a kernel thread, and holds nothing either way */
	int parent, threads;
	int64_t started;
};

static struct life read_life(struct reader *files, int pid)
{
	struct text text = read_file(files, ROOT_PROC, "%d/stat", pid);
	const char *at = strrchr(text.data, ')'); /* the name may hold anything */
	struct life life = { .over = reason_from_errno(text.error) == REASON_ABSENT &&
				     files->roots->kernel[ROOT_PROC] };

	for (int field = 3; at && field <= 22 && (at = strchr(at, ' ')); field++) {
		const char *end;
		int64_t value = parse_leading(++at, &end).value;

		if (field == 3)
			life.over = *at == 'Z' || *at == 'X';
		else if (field == 4)
			life.parent = (int)value;
		else if (field == 9)
			life.over |= (value & (PF_EXITING | PF_KTHREAD)) != 0;
		else if (field == 20)
			life.threads = (int)value;
		else if (field == 22)
			life.started = value;
	}
	return life;
}

static void read_name(struct reader *files, int pid, char *name, size_t size)
{
	struct text text = read_file(files, ROOT_PROC, "%d/comm", pid);

	if (text.error) {
		copy_line(name, size,
			  line_after(read_file(files, ROOT_PROC, "%d/status", pid).data, "Name:"));
		return;
	}
	if (text.size && text.data[text.size - 1] == '\n')
		text.data[text.size - 1] = '\0';
	text_copy(name, size, text.data);
}

/* The arguments of a server alone are read: that takes a lock of the process's, and they may hold secrets. */
static void read_program(struct reader *files, struct process_record *record)
{
	read_name(files, record->pid, record->name, sizeof(record->name));
	if (program_may_serve(record->name))
		program_identify(record->name,
				 read_file(files, ROOT_PROC | FILE_BINARY, "%d/cmdline", record->pid),
				 record);
}

static int server_ancestor(struct reader *files, int parent)
{
	for (int steps = 0; parent > 0 && steps < MAX_ANCESTORS; steps++) {
		struct process_record ancestor = { .pid = parent };

		read_program(files, &ancestor);
		if (ancestor.server_kind[0])
			return parent;
		parent = read_life(files, parent).parent;
	}
	return 0;
}

/* A container's node may show below its root folder, and anyone's files may lie in a folder named dev. */
const char *device_node(const char *target)
{
	static const char *const stems[] = { "/dev/dri/renderD", "/dev/dri/card", "/dev/accel/accel",
					     "/dev/nvidia" };

	for (const char *dev = target; *target == '/' && (dev = strstr(dev, "/dev/")); dev++) {
		for (size_t i = 0; i < COUNT(stems); i++) {
			const char *number = after(dev, stems[i]) ?: "",
				   *end = number + strspn(number, "0123456789");

			if (end > number && (!*end || equal(end, " (deleted)")))
				return base_name(dev);
		}
	}
	return NULL;
}

static uint64_t hash(const char *text)
{
	uint64_t value = UINT64_C(14695981039346656037); /* FNV-1a */

	for (; *text; text++)
		value = (value ^ (unsigned char)*text) * UINT64_C(1099511628211);
	return value;
}

struct descriptors {
	struct buffer devices; /* their numbers */
	struct buffer sockets; /* their inodes */
	uint64_t hash;	       /* 0 if there are none */
};

static void note_descriptor(void *context, const char *name, const char *target)
{
	struct descriptors *found = context;
	int fd = device_node(target) ? numbered(name, "") : -1;

	found->hash += hash(target);
	if (fd >= 0)
		buffer_add(&found->devices, &fd, sizeof(fd));
	else if (after(target, "socket:["))
		buffer_add(&found->sockets, &(uint64_t){ strtoull(strchr(target, '[') + 1, NULL, 10) },
			   sizeof(uint64_t));
}

/* A process goes on after its first thread exits, and then only the others show its files. Else 0. */
static int other_thread(struct reader *files, int pid)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct names tasks = read_folder(files, &arena, ROOT_PROC, "%d/task", pid);

	FOR_EACH (name, tasks.list) {
		int task = numbered(*name, "");

		if (task > 0 && task != pid && !read_life(files, task).over)
			return task;
	}
	return 0;
}

void process_inspect(struct reader *files, int pid, bool wanted, struct inspection *last)
{
	struct descriptors found = { 0 };
	struct process_record record = { .pid = pid, .descriptors = known(1) };
	int task = pid, error = scan_links(files, ROOT_PROC, note_descriptor, &found, "%d/fd", pid);
	struct life life = found.hash && !error ? (struct life){ 0 } : read_life(files, pid);

	if (life.over && life.threads > 1 && (task = other_thread(files, pid))) {
		error = scan_links(files, ROOT_PROC, note_descriptor, &found, "%d/fd", task);
		life = read_life(files, task);
	}

	CLEANUP(buffer_free) struct buffer fds = found.devices;
	CLEANUP(buffer_free) struct buffer sockets = found.sockets;

	if (fds.failed || sockets.failed)
		error = ENOMEM;
	if (reason_from_errno(error) != REASON_ABSENT)
		record.descriptors.reason = reason_from_errno(error);
	/* A server that starts in place of another program opens a socket. */
	if (!life.over &&
	    (last->watched || wanted || fds.size || error || !found.hash || found.hash != last->links_hash))
		read_program(files, &record);

	/* Most processes end here, and cost no more than their links. */
	wanted = !life.over && (wanted || fds.size || record.server_kind[0]);
	if (wanted)
		life = read_life(files, task);
	if (life.over || !wanted) {
		inspection_clear(last);
		if (!life.over)
			*last = (struct inspection){ NULL, record.descriptors.reason, found.hash };
		return;
	}

	struct watched *watched = last->watched ?: calloc(1, sizeof(*watched));

	*last = (struct inspection){ watched, watched ? record.descriptors.reason : REASON_INCOMPLETE };
	if (!watched)
		return;
	free(watched->fds);
	if (watched->started != life.started) {
		buffer_free(&watched->listening.sockets);
		*watched = (struct watched){ .started = life.started };
	}
	listening_update(&watched->listening, &sockets);
	watched->task = task;
	watched->record = record;
	watched->record.started_by = server_ancestor(files, life.parent);
	watched->fds = (int *)fds.data;
	watched->fd_count = fds.size / sizeof(int);
	fds = (struct buffer){ 0 };
}

void inspection_clear(struct inspection *inspection)
{
	if (inspection->watched) {
		free(inspection->watched->fds);
		buffer_free(&inspection->watched->listening.sockets);
	}
	free(inspection->watched);
	*inspection = (struct inspection){ .hidden = REASON_NONE };
}

struct node_state {
	char name[24];
	bool asleep;
};

/* Reading an xe client's fdinfo wakes its card, and only the link tells beforehand which card that is. */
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

/* O_PATH takes no permission on the node, and never reaches the driver. */
static bool is_only_path(const char *fdinfo)
{
	return strtoul(line_after(fdinfo, "flags:") ?: "", NULL, 8) & O_PATH;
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
	if (is_only_path(text.data))
		return;
	if (text.error)
		client.state = unreadable(text.error);
	else
		fdinfo_parse(text.data, &client);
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
	uint64_t text_hash = hash(text.data);
	bool fresh = round->files->roots->kernel[ROOT_PROC] && round->now_ns - watched->named_ns < RENAME_NS;

	if (text.error) {
		watched->cgroup =
			(struct cgroup_record){ .state = unreadable(text.error), .kind = WORKLOAD_PROCESS };
	} else if (text_hash != watched->cgroup_hash || !fresh) {
		watched->cgroup = (struct cgroup_record){ 0 };
		cgroup_identify(round->files, &round->names, text.data, &watched->cgroup);
		read_container_icds(round->files, watched);
		watched->named_ns = round->now_ns;
	}
	watched->cgroup_hash = text_hash;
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

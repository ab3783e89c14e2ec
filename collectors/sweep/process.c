#include "collectors/sweep/process.h"

#include "collectors/base/text.h"
#include "collectors/sweep/life.h"
#include "collectors/sweep/programs.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_ANCESTORS 8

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

struct descriptors {
	struct buffer devices; /* their numbers */
	struct buffer sockets; /* their inodes */
	uint64_t hash;	       /* 0 if there are none */
};

static void note_descriptor(void *context, const char *name, const char *target)
{
	struct descriptors *found = context;
	int fd = device_node(target) ? numbered(name, "") : -1;

	found->hash += text_hash(target);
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

/* One link tells as much as listing them all. */
static bool still_denied(struct reader *files, int pid, const struct inspection *last)
{
	return last->hidden == REASON_DENIED && files->roots->kernel[ROOT_PROC] &&
	       read_link(files, ROOT_PROC, "%d/exe", pid).error == EACCES;
}

void process_inspect(struct reader *files, int pid, bool wanted, struct inspection *last)
{
	struct descriptors found = { 0 };
	struct process_record record = { .pid = pid, .descriptors = known(1) };
	int task = pid, error = still_denied(files, pid, last)
					? EACCES
					: scan_links(files, ROOT_PROC, note_descriptor, &found, "%d/fd", pid);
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
			*last = (struct inspection){ NULL, record.descriptors.reason,
						     .links_hash = found.hash };
		last->in_kernel = life.in_kernel;
		return;
	}

	struct watched *watched = last->watched ?: calloc(1, sizeof(*watched));

	*last = (struct inspection){ watched, watched ? record.descriptors.reason : REASON_INCOMPLETE };
	starved |= !watched;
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

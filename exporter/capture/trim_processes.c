/* Of /proc/PID, only the processes, files and lines that are named here are saved. */
#include "collectors/base/text.h"
#include "collectors/mounts.h"
#include "collectors/sweep/process.h"
#include "collectors/sweep/programs.h"
#include "exporter/capture/trim.h"

#include <stdlib.h>

#define MAX_CHAIN 64 /* a tree's parents may form a ring */

enum { STAT_STATE = 3, STAT_PARENT, STAT_FLAGS = 9, STAT_THREADS = 20, STAT_STARTED = 22 };

/* Empty if it was not read. */
static const char *data_of(const struct trimmer *trimmer, enum note_kind kind, int pid, const char *name)
{
	const struct note *note =
		notes_find(trimmer->read, kind, ROOT_PROC, arena_printf(trimmer->arena, "%d/%s", pid, name));

	return note ? note->data : "";
}

/* NULL if the line ends before it. */
static const char *stat_field(const char *text, int wanted)
{
	const char *at = strrchr(text, ')');

	for (int field = STAT_STATE; at && field <= wanted; field++)
		at = strchr(at, ' ') ? strchr(at, ' ') + 1 : NULL;
	return at;
}

#define HAS(pids, pid)                                                                                       \
	((pids).count && bsearch(&(int){ pid }, (pids).at, (pids).count, sizeof(int), by_number))

static void add_member(struct trimmer *trimmer, int task, int server, struct buffer *cgroups)
{
	*PUSH(trimmer->arena, trimmer->members) = task;
	buffer_printf(cgroups, "%s\n", data_of(trimmer, NOTE_READ, task, "cgroup"));
	for (int steps = 0; server && task != server && steps < MAX_CHAIN; steps++) {
		task = (int)strtol(stat_field(data_of(trimmer, NOTE_READ, task, "stat"), STAT_PARENT) ?: "",
				   NULL, 10);
		*PUSH(trimmer->arena, trimmer->ancestors) = task;
	}
}

void choose_processes(struct trimmer *trimmer)
{
	CLEANUP(buffer_free) struct buffer cgroups = { 0 };

	FOR_EACH (process, trimmer->registry->sweep.processes) {
		const char *tasks = data_of(trimmer, NOTE_LIST, process->pid, "task");

		add_member(trimmer, process->pid, process->started_by, &cgroups);
		if (process->started_by)
			add_member(trimmer, process->started_by, 0, &cgroups);
		for (const char *task; (task = listing_next(trimmer->arena, &tasks));)
			add_member(trimmer, numbered(task, ""), process->started_by, &cgroups);
	}
	SORT(trimmer->members, by_number);
	SORT(trimmer->ancestors, by_number);
	trimmer->cgroups = arena_string(trimmer->arena, buffer_text(&cgroups));
	trimmer->arena->failed |= cgroups.failed;
}

/* A record starts with its PID, so the same comparison serves. */
static bool is_swept(const struct trimmer *trimmer, const struct note *note, const char *name)
{
	const struct sweep *sweep = &trimmer->registry->sweep;

	return sweep->processes.count &&
	       bsearch(&(int){ numbered(name, "") }, sweep->processes.at, sweep->processes.count,
		       sizeof(*sweep->processes.at), by_number);
}

void trim_pids(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	keep_items(trimmer, note, is_swept, out);
}

/* The real lines name every mount, and procfs may have been anywhere. */
void trim_mounts(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	CLEANUP(reader_close) struct reader files = { .roots = trimmer->roots };
	struct proc_mounts mounts = { 0 };

	proc_mounts_update(&files, &mounts);
	buffer_printf(out, "1 0 0:0 / /proc rw - proc proc rw%s\n", mounts.hidepid ? ",hidepid=2" : "");
	if (mounts.lxcfs)
		buffer_puts(out, "2 1 0:0 /proc/meminfo /proc/meminfo rw - fuse.lxcfs lxcfs rw\n");
}

static void trim_stat(int pid, const char *text, struct buffer *out)
{
	const char *value;

	buffer_printf(out, "%d ()", pid);
	for (int field = STAT_STATE; field <= STAT_STARTED && (value = stat_field(text, field)); field++) {
		if (field > STAT_PARENT && field != STAT_FLAGS && field != STAT_THREADS &&
		    field != STAT_STARTED)
			value = "0";
		buffer_printf(out, " %.*s", (int)strcspn(value, " \n"), value);
	}
	buffer_puts(out, "\n");
}

/* Only where a listener was looked for, since a replay finds it by its inode. */
static bool is_saved_link(const struct trimmer *trimmer, const struct note *note, const char *target)
{
	int pid = (int)strtol(after(note->path, "proc/"), NULL, 10);

	return device_node(target) ||
	       (after(target, "socket:[") && *data_of(trimmer, NOTE_READ, pid, "net/tcp"));
}

static bool is_servers_listener(const struct trimmer *trimmer, const struct note *note, const char *line)
{
	FOR_EACH (process, trimmer->registry->sweep.processes)
		for (size_t i = 0; i < PORTS_MAX && process->ports[i]; i++)
			if (process->ports[i] == listener_port(line))
				return true;
	return false;
}

static bool is_saved_descriptor(const struct trimmer *trimmer, const struct note *note, const char *name)
{
	const struct note *link = notes_find(trimmer->read, NOTE_LINK, ROOT_FS,
					     arena_printf(trimmer->arena, "%s/%s", note->path, name));

	return link && is_saved_link(trimmer, note, link->data);
}

/* A client's name is whatever its program chose. */
static bool is_usage_line(const struct trimmer *trimmer, const struct note *note, const char *line)
{
	return after(line, "pos:") || after(line, "flags:") || after(line, "amdxdna_accel_driver-") ||
	       (after(line, "drm-") && !after(line, "drm-client-name"));
}

bool is_of_process(const struct note *note)
{
	const char *rest = after(note->path, "proc/");

	return rest && (after(rest, "self") || (*rest >= '0' && *rest <= '9'));
}

bool trim_process(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	static const char *const status_keys[] = {
		"Name:", "Uid:", "RssAnon:", "RssShmem:", "VmSwap:", NULL
	};
	const char *folder = after(note->path, "proc/"), *name = strchrnul(folder, '/');
	int pid = (int)strtol(folder, NULL, 10);
	bool member = HAS(trimmer->members, pid);

	name += *name == '/';
	if (equal(name, "stat") && (member || HAS(trimmer->ancestors, pid))) {
		trim_stat(pid, note->data, out);
		return true;
	}
	if (after(name, "net/tcp")) {
		keep_items(trimmer, note, is_servers_listener, out);
		return true;
	}
	if (!member)
		return false;
	if (equal(name, "status")) {
		keep_lines(note->data, status_keys, out);
	} else if (equal(name, "cmdline")) {
		const char *comm = data_of(trimmer, NOTE_READ, pid, "comm");

		program_keep_arguments(arena_copy(trimmer->arena, comm, strcspn(comm, "\n")),
				       (struct text){ (char *)note->data, note->size }, out);
	} else if (equal(name, "fd")) {
		keep_items(trimmer, note, is_saved_descriptor, out);
	} else if (after(name, "fd/") && is_saved_link(trimmer, note, note->data)) {
		const char *kept = note->data;

		for (const char *at = kept; (at = strstr(at, "/dev/")); at++)
			kept = at;
		buffer_puts(out, kept);
	} else if (after(name, "fdinfo/")) {
		keep_items(trimmer, note, is_usage_line, out);
	} else if (equal(name, "comm") || equal(name, "cgroup") || equal(name, "task") ||
		   (after(name, "root") && note->kind != NOTE_LINK)) {
		buffer_add(out, note->data, note->size);
	} else {
		return false;
	}
	return true;
}

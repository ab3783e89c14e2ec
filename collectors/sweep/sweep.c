/*
 * Finds the processes that hold a GPU, and reads them on every scrape.
 *
 * Looking at every descriptor of every process is what makes other tools slow. A process can open a file
 * only by running, so the search skips those whose CPU clock has not moved.
 */
#include "collectors/base/clock.h"
#include "collectors/base/source.h"
#include "collectors/base/text.h"
#include "collectors/kfd.h"
#include "collectors/sweep/holdings.h"
#include "collectors/sweep/sight.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SEARCH_NS (900 * MILLISECOND) /* a little short, so that scrapes a second apart each search */
#define RELIST_NS (60 * SECOND)
#define ROTATION_NS (1800 * SECOND) /* CLONE_FILES gives a sleeping process descriptors; this finds them */

struct seen {
	int pid;
	bool doubted; /* its PID may have gone to another since the last search */
	/* When it was last inspected; 0 to have it inspected again, and -1 once it has gone. */
	int64_t cpu_ns;
	struct inspection found;
};

struct pids {
	int *at;
	size_t count;
};

struct sweeper {
	struct procfs_view view;
	struct {
		struct seen *at;
		size_t count;
	} seen;	   /* by PID */
	int error; /* of the last listing */
	int64_t searched_ns, listed_ns;
	int64_t newest_pid, earlier_pid; /* at the last search, and the one before */
	size_t rotation;
	int64_t rotation_ns; /* towards the next process of the rotation */
};

static int list_pids(struct run *run, struct arena *arena, unsigned root, const char *folder,
		     struct pids *pids)
{
	struct names names = read_folder(run->files, arena, root, "%s", folder);

	FOR_EACH (name, names.list) {
		int pid = numbered(*name, "");

		if (pid > 0)
			*PUSH(arena, *pids) = pid;
	}
	SORT(*pids, by_number);
	return arena->failed ? ENOMEM : names.error;
}

/* The processes that are left, and every PID handed out lately. One that was still forking is tried twice. */
static int guess_pids(const struct sweeper *sweeper, struct arena *arena, int newest, struct pids *pids)
{
	int next = (int)sweeper->earlier_pid + 1;

	FOR_EACH (seen, sweeper->seen) {
		for (; next <= newest && next <= seen->pid; next++)
			if (next < seen->pid || seen->cpu_ns < 0)
				*PUSH(arena, *pids) = next;
		if (seen->cpu_ns >= 0)
			*PUSH(arena, *pids) = seen->pid;
	}
	for (; next <= newest; next++)
		*PUSH(arena, *pids) = next;
	return arena->failed ? ENOMEM : 0;
}

/* Keeps what is known of the processes that stay. */
static int adopt(struct sweeper *sweeper, struct pids pids)
{
	struct seen *listed = calloc(pids.count + 1, sizeof(*listed));
	size_t next = 0;

	if (!listed)
		return ENOMEM;
	for (size_t i = 0; i < pids.count; i++)
		listed[i] = (struct seen){ .pid = pids.at[i], .found.hidden = REASON_NONE };
	FOR_EACH (seen, sweeper->seen) {
		while (next < pids.count && pids.at[next] < seen->pid)
			next++;
		if (next < pids.count && pids.at[next] == seen->pid)
			listed[next] = *seen;
		else
			inspection_clear(&seen->found);
	}
	free(sweeper->seen.at);
	sweeper->seen.at = listed;
	sweeper->seen.count = pids.count;
	return 0;
}

/* Listing /proc costs more than all the clocks. PIDs are handed out in order, so the newest shows the new
 * ones. */
static void relist(struct run *run, struct sweeper *sweeper, struct arena *arena, int64_t now)
{
	struct reading newest = INAPPLICABLE;

	if (sweeper->view.ours && !sweeper->view.mounts.lxcfs)
		newest = parse_count(
			strrchr(read_file(run->files, ROOT_PROC | FILE_KEEP, "loadavg").data, ' '), "");
	bool follows = is_true(newest) && !sweeper->error && now - sweeper->listed_ns < RELIST_NS &&
		       newest.value >= sweeper->newest_pid &&
		       newest.value - sweeper->earlier_pid <= (int64_t)sweeper->seen.count;
	struct pids pids = { 0 };

	if (follows && newest.value == sweeper->earlier_pid)
		return;
	FOR_EACH (seen, sweeper->seen)
		seen->doubted |= !follows || (seen->pid > sweeper->earlier_pid && seen->pid <= newest.value);
	sweeper->error = (follows ? guess_pids(sweeper, arena, (int)newest.value, &pids)
				  : list_pids(run, arena, ROOT_PROC, ".", &pids))
				 ?: adopt(sweeper, pids);
	sweeper->earlier_pid = sweeper->newest_pid && sweeper->newest_pid < newest.value ? sweeper->newest_pid
											 : newest.value;
	sweeper->newest_pid = newest.value;
	if (!follows)
		sweeper->listed_ns = now;
}

static void rotate(struct sweeper *sweeper, int64_t elapsed_ns)
{
	if (!sweeper->seen.count)
		return;

	int64_t step_ns = ROTATION_NS / (int64_t)sweeper->seen.count;

	sweeper->rotation_ns += elapsed_ns < ROTATION_NS ? elapsed_ns : ROTATION_NS;
	/* Some at a time, because the first of a search costs three times as much as the next. */
	if (sweeper->rotation_ns < RELIST_NS)
		return;
	for (; sweeper->rotation_ns >= step_ns; sweeper->rotation_ns -= step_ns)
		sweeper->seen.at[sweeper->rotation++ % sweeper->seen.count].cpu_ns = 0;
}

/* As clock_getcpuclockid() gives it, without its call to check. -1 once the process has gone. */
static int64_t cpu_clock(int pid)
{
	return clock_read((clockid_t)(~(unsigned)pid << 3 | 2));
}

static void search(struct run *run, struct sweeper *sweeper, int64_t now)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct pids computing = { 0 };
	int own_pid = getpid();

	procfs_view_update(run->files, &sweeper->view);
	relist(run, sweeper, &arena, now);
	/* KFD tells anyone who uses ROCm, even where that process's descriptors are closed to us. */
	if (sweeper->view.blindness != BLIND_PID_NAMESPACE)
		list_pids(run, &arena, ROOT_SYS, KFD_PROCESSES, &computing);
	rotate(sweeper, now - sweeper->searched_ns);
	sweeper->searched_ns = now;
	FOR_EACH (seen, sweeper->seen) {
		bool in_kernel = seen->found.in_kernel && !seen->doubted;

		seen->doubted = false;
		/* These run all the time, and hold no GPU memory. */
		if (sweeper->view.ours &&
		    (in_kernel || seen->pid == own_pid || seen->pid == run->options->listener_pid))
			continue;

		int64_t cpu_ns = sweeper->view.ours ? cpu_clock(seen->pid) : 0;

		/* Not `>`: a new process with the same PID starts from zero. */
		if (cpu_ns && cpu_ns == seen->cpu_ns)
			continue;

		bool computes = computing.count &&
				bsearch(&seen->pid, computing.at, computing.count, sizeof(int), by_number);
		if (!seen->cpu_ns)
			seen->found.links_hash = 0;
		if (cpu_ns < 0)
			inspection_clear(&seen->found);
		else
			process_inspect(run->files, seen->pid, computes, &seen->found);
		seen->cpu_ns = seen->found.hidden == REASON_INCOMPLETE ? 0 : cpu_ns;
	}
}

struct member {
	const struct cgroup_record *cgroup;
	size_t process;
};

static int by_path(const void *a, const void *b)
{
	const struct member *first = a, *second = b;

	return strcmp(first->cgroup->path, second->cgroup->path) ?: ORDER(first->cgroup->state.reason, second->cgroup->state.reason) ?: ORDER(first->process, second->process);
}

static void read_watched(struct run *run, struct sweeper *sweeper, struct sweep *sweep, int64_t now)
{
	struct round round = { .files = run->files, .arena = run->arena, .sweep = sweep, .now_ns = now };
	LIST(struct member) members = { 0 };
	const struct cgroup_record *last = NULL;

	FOR_EACH (seen, sweeper->seen) {
		struct watched *watched = seen->found.watched;

		if (watched && process_read(&round, watched)) {
			*PUSH(run->arena, members) =
				(struct member){ &watched->cgroup, sweep->processes.count - 1 };
		} else if (watched) {
			inspection_clear(&seen->found);
			seen->cpu_ns = 0;
		}
		sweep->hidden += seen->found.hidden != REASON_NONE;
		if (seen->found.hidden == REASON_DENIED && sweep->blindness == BLIND_NOT)
			sweep->blindness = BLIND_DENIED;
	}
	name_cache_free(&round.names);
	if (run->arena->failed)
		return;
	SORT(members, by_path);
	FOR_EACH (member, members) {
		if (!last || !equal(last->path, member->cgroup->path) ||
		    last->state.reason != member->cgroup->state.reason)
			*PUSH(run->arena, sweep->cgroups) = *(last = member->cgroup);
		/* The runtime's monitor may share the cgroup and see the host's files, but holds no GPU. */
		if (is_known(member->cgroup->icds.searched) && !run->arena->failed)
			sweep->cgroups.at[sweep->cgroups.count - 1].icds = member->cgroup->icds;
		sweep->processes.at[member->process].cgroup = sweep->cgroups.count - 1;
	}
}

static void read_sweep(struct run *run, void *result)
{
	struct sweeper *sweeper = run->state;
	struct sweep *sweep = result;
	int64_t now = now_ns();

	if (run->options->privileged) {
		run->options->privileged->sweep(run->arena, sweep);
		return;
	}
	if (!run->options->roots.kernel[ROOT_PROC] || sweeper->error || !sweeper->searched_ns ||
	    now - sweeper->searched_ns >= SEARCH_NS)
		search(run, sweeper, now);
	if (sweeper->error) {
		sweep->state = sweep->ran = unreadable(sweeper->error);
		return;
	}
	sweep->ran = known(1);
	sweep->blindness = sweeper->view.blindness;
	read_watched(run, sweeper, sweep, now);

	const struct saved *saved = run->options->roots.saved;

	/* A capture has nothing of the processes that it could not see. */
	if (saved && is_known(saved->hidden)) {
		sweep->hidden = saved->hidden.value;
		sweep->blindness = saved->blindness;
	}
	sweep->state = sweep->hidden || sweep->blindness != BLIND_NOT ? unknown(REASON_INCOMPLETE) : known(1);
}

static void release(void *state)
{
	struct sweeper *sweeper = state;

	FOR_EACH (seen, sweeper->seen)
		inspection_clear(&seen->found);
	free(sweeper->seen.at);
}

const struct collector fdinfo_collector = {
	.name = "fdinfo",
	.help = "which processes hold GPU memory",
	.sources =
		(const struct source[]){
			{ read_sweep, FILLS_HOST(sweep, 2), .state_size = sizeof(struct sweeper),
			  .release = release },
			{ 0 },
		},
};

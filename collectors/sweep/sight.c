#include "collectors/sweep/sight.h"

#include "collectors/base/text.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <unistd.h>

#define HOST_PID_NAMESPACE "pid:[4026531836]" /* PROC_PID_INIT_INO */

static bool names_other_namespace(struct reader *files, const char *process)
{
	struct text link = read_link(files, ROOT_PROC, "%s/ns/pid", process);

	return !link.error && !equal(link.data, HOST_PID_NAMESPACE);
}

void procfs_view_update(struct reader *files, struct procfs_view *view)
{
	bool live = files->roots->kernel[ROOT_PROC];

	if (live && view->settled)
		return;
	proc_mounts_update(files, &view->mounts);

	struct text status = read_file(files, ROOT_PROC, "self/status");
	const char *pids = line_after(status.data, "NSpid:"),
		   *capabilities = line_after(status.data, "CapEff:");
	bool inner = pids && pids[strcspn(pids, " \t\n")] != '\n' && pids[strcspn(pids, " \t\n")];
	bool may_trace = capabilities && strtoull(capabilities, NULL, 16) >> CAP_SYS_PTRACE & 1;

	view->settled = view->mounts.read && reason_from_errno(status.error) != REASON_INCOMPLETE;
	view->ours =
		live && pids && !inner && numbered(read_link(files, ROOT_PROC, "self").data, "") == getpid();

	/* Only the host's namespace has kernel threads. A tree may just have left them out. */
	bool nested =
		names_other_namespace(files, "1") || names_other_namespace(files, "self") || inner || live;

	if (view->mounts.hidepid && !may_trace)
		view->blindness = BLIND_HIDEPID;
	else if (nested && !equal(read_file(files, ROOT_PROC, "2/comm").data, "kthreadd\n"))
		view->blindness = BLIND_PID_NAMESPACE;
	else
		view->blindness = BLIND_NOT;
}

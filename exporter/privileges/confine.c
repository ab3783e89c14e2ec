#include "exporter/privileges/confine.h"

#include "collectors/base/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>

/* Some are for 32-bit machines. */
static const char *const allowed[] = {
	"brk",
	"clock_gettime",
	"clock_gettime64",
	"close",
	"dup3",
	"exit_group",
	"fstat",
	"fstat64",
	"fstatat64",
	"futex",
	"getcwd",
	"getdents64",
	"getpid",
	"getrandom",
	"gettid",
	"inotify_add_watch",
	"inotify_init1",
	"inotify_rm_watch",
	"madvise",
	"mmap",
	"mmap2",
	"mprotect",
	"mremap",
	"munmap",
	"newfstatat",
	"pread64",
	"read",
	"readlink",
	"readlinkat",
	"restart_syscall",
	"rt_sigreturn",
	"sigaltstack",
	"statfs",
	"statfs64",
	"statx",
	"sysinfo",
	"ugetrlimit",
	"write",
	"writev",
};

int confine(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int error = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < COUNT(allowed) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(allowed[i]), 0);
	error = error
			?: seccomp_rule_add(
				   filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
				   SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY));
	error = error
			?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1,
					    SCMP_A2(SCMP_CMP_EQ, 0));
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	return error;
}

/* Sweeps when it is asked to. It can read files and answer, and nothing else. */
#include "collectors/collectors.h"
#include "exporter/job.h"
#include "exporter/log.h"
#include "exporter/privileges/channel.h"
#include "exporter/privileges/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* No socket, no program, no signal, no ptrace and no file opened for writing. Some are for 32-bit machines.
 */
static const char *const allowed[] = {
	"brk",	      "clock_gettime",	 "clock_gettime64", "close",   "dup3",	     "exit_group",
	"fstat",      "fstat64",	 "fstatat64",	    "futex",   "getdents64", "getpid",
	"getrandom",  "gettid",		 "madvise",	    "mmap",    "mmap2",	     "mprotect",
	"mremap",     "munmap",		 "newfstatat",	    "pread64", "read",	     "readlinkat",
	"recvmsg",    "restart_syscall", "rt_sigreturn",    "sendmsg", "statx",	     "sysinfo",
	"ugetrlimit", "write",
};

static int confine(void)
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

void run_reader(int socket, const struct source_options *options)
{
	struct job *job = job_new(fdinfo_collector.sources, options, (struct subject){ "host" });

	prctl(PR_SET_NAME, "gpumem_reader");

	int fd, error = job ? confine() : -ENOMEM;

	if (error) {
		log_error("cannot confine the privileged reader: %s", strerror(-error));
		_exit(1);
	}
	while (!error && receive_byte(socket, &fd) >= 0 && fd < 0) {
		roots_refresh(&options->roots);
		job_run(job);
		error = send_sweep(socket, job->result);
	}
	_exit(0);
}

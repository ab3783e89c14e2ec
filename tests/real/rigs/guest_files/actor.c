/* Runs in the guest, and takes the steps in its arguments in order: `actor join a.service open fill 16
 * pause`. */
#include "testdrm.h"

#include <err.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE_BYTES 4096

/* As in the kernel's drm.h, which Debian keeps out of the C library's headers. */
struct prime {
	__u32 handle, flags;
	__s32 fd;
};
#define PRIME_EXPORT _IOWR('d', 0x2d, struct prime)
#define PRIME_IMPORT _IOWR('d', 0x2e, struct prime)

static char **words;
static int device = -1;
static struct prime buffer; /* the latest */
static void *mapping;
static size_t mapping_bytes;

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static const char *word(void)
{
	if (!*words)
		errx(2, "an argument is missing");
	return *words++;
}

static int number(void)
{
	return (int)strtol(word(), NULL, 10);
}

static int open_cgroup(void)
{
	char path[512];

	snprintf(path, sizeof(path), "/sys/fs/cgroup/%s", word());
	return must(open(path, O_DIRECTORY), path);
}

static void join(void)
{
	must(write(must(openat(open_cgroup(), "cgroup.procs", O_WRONLY), "cgroup.procs"), "0", 1), "join");
}

static void open_device(void)
{
	device = must(open("/dev/dri/renderD128", O_RDWR), "open");
}

static __u64 create(int pages)
{
	struct testdrm_create request = { .pages = pages };

	must(ioctl(device, DRM_IOCTL_TESTDRM_CREATE, &request), "create");
	buffer.handle = request.handle;
	return request.offset;
}

/* The driver gives a buffer all its pages when it is mapped. */
static void fill(int pages)
{
	mapping_bytes = (size_t)pages * PAGE_BYTES;
	mapping = mmap(NULL, mapping_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, device, (off_t)create(pages));
	if (mapping == MAP_FAILED)
		err(1, "mmap");
}

static void become(int uid)
{
	must(prctl(PR_SET_KEEPCAPS, 1), "keepcaps");
	must(setgid(uid), "setgid");
	must(setuid(uid), "setuid");
	must(prctl(PR_SET_DUMPABLE, 1), "dumpable");
}

/* Keeps only the capabilities in `mask`, also across exec. */
static void keep_capabilities(__u32 mask)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { mask, mask, mask } };

	must(syscall(SYS_capset, &header, sets), "capset");
	for (int bit = 0; bit < 32; bit++)
		if (mask >> bit & 1)
			must(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0), "ambient");
}

/* A fork whose child has the PID, and is in the cgroup from its first instruction. */
static long fork_as(pid_t pid, int cgroup)
{
	struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
					.exit_signal = SIGCHLD,
					.set_tid = (__u64)&pid,
					.set_tid_size = 1,
					.cgroup = cgroup };

	return must(syscall(SYS_clone3, &arguments, sizeof(arguments)), "clone3");
}

/* The child takes the remaining steps. */
static void fork_and_wait(void)
{
	pid_t pid = number();

	if (fork_as(pid, open_cgroup())) {
		wait(NULL);
		exit(0);
	}
}

/* PID CGROUP PAGES CGROUP PAGES...: gives one PID to a short-lived child in each cgroup in turn, for ever. */
static void churn(void)
{
	pid_t pid = number();
	char **first = words;

	/* Many descriptors keep a sweep busy with one child for long enough to see it replaced. */
	for (int i = 0; i < 200; i++)
		must(dup(STDIN_FILENO), "dup");
	for (unsigned turn = 0;; turn++) {
		words = *words ? words : first;

		int cgroup = open_cgroup(), pages = number(), status;

		if (!fork_as(pid, cgroup)) {
			if (pages) {
				open_device();
				fill(pages);
				for (int i = 0; i < 20; i++)
					must(dup(device), "dup");
			}
			usleep(turn % 7 * turn % 11 * 10000);
			_exit(0);
		}
		close(cgroup);
		if (wait(&status) < 0 || status)
			errx(1, "a child failed");
	}
}

/* Prints its PID, and goes on at SIGUSR1. */
static void pause_here(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	sigwaitinfo(&signals, NULL);
}

static void *take_all(void *unused);

/* Another thread takes the remaining steps, and the first stays behind as a zombie. */
static void leave_first_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, take_all, NULL))
		errx(1, "pthread_create");
	syscall(SYS_exit, 0);
}

static void take(const char *step)
{
	if (!strcmp(step, "join")) {
		join();
	} else if (!strcmp(step, "name")) {
		must(prctl(PR_SET_NAME, word()), step);
	} else if (!strcmp(step, "user")) { /* UID CAPABILITY_MASK */
		become(number());
		keep_capabilities(number());
	} else if (!strcmp(step, "open")) {
		open_device();
	} else if (!strcmp(step, "close")) {
		must(munmap(mapping, mapping_bytes), step);
		must(close(device), step);
	} else if (!strcmp(step, "fill")) {
		fill(number());
	} else if (!strcmp(step, "reserve")) {
		create(number());
	} else if (!strcmp(step, "dup")) {
		must(dup(device), step);
	} else if (!strcmp(step, "export")) {
		must(ioctl(device, PRIME_EXPORT, &buffer), step);
	} else if (!strcmp(step, "import")) {
		must(ioctl(device, PRIME_IMPORT, &buffer), step);
	} else if (!strcmp(step, "fork")) { /* the parent stays as it is, and never reaps */
		if (must(fork(), step))
			for (;;)
				pause();
	} else if (!strcmp(step, "fork-as")) {
		fork_and_wait();
	} else if (!strcmp(step, "thread")) {
		leave_first_thread();
	} else if (!strcmp(step, "churn")) {
		churn();
	} else if (!strcmp(step, "pause")) {
		pause_here();
	} else if (!strcmp(step, "exec")) {
		const char *program = word();

		must(execvp(program, words - 1), program);
	} else {
		errx(2, "there is no step '%s'", step);
	}
}

static void *take_all(void *unused)
{
	while (*words)
		take(word());
	exit(0);
}

int main(int count, char **arguments)
{
	words = arguments + 1;
	take_all(NULL);
}

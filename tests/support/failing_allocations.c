/*
 * Fails chosen allocations. ALLOCATION_PLAN names a file that holds a struct plan, which a test may change
 * while the program runs. With ALLOCATION_RESULTS, a folder, main() runs once for each allocation that it
 * makes: run N fails the Nth and as many more as the plan says, writes N.out and N.err, and has its wait
 * status printed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_SECONDS 30

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): these are glibc's names */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
int __libc_start_main(int (*run)(int, char **, char **), int argc, char **argv, void *init, void *fini,
		      void *loader_fini, void *stack_end);

static struct plan {
	_Atomic int64_t made, first, count;
} * plan;

static bool fails(void)
{
	int64_t number = plan ? ++plan->made : 0;

	if (!plan || number < plan->first || number >= plan->first + plan->count)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : __libc_realloc(ptr, size);
}

static void redirect(int fd, const char *folder, long run, const char *suffix)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%ld.%s", folder, run, suffix);
	close(fd);
	if (open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644) != fd)
		abort();
}

/* Returns in each child. Forking here saves loading the libraries thousands of times. */
static void run_for_each_allocation(struct plan *shared, const char *folder)
{
	for (long run = 1;; run++) {
		int status;

		shared->made = 0;
		shared->first = run;

		pid_t child = fork();

		if (child == 0) {
			redirect(STDOUT_FILENO, folder, run, "out");
			redirect(STDERR_FILENO, folder, run, "err");
			alarm(RUN_SECONDS);
			return;
		}
		if (child < 0 || waitpid(child, &status, 0) < 0)
			abort();
		dprintf(STDOUT_FILENO, "%d\n", status);
		if (shared->made < run)
			_exit(0);
	}
}

/* The libraries' constructors have run by now, and are not ours to test. */
int __libc_start_main(int (*run)(int, char **, char **), int argc, char **argv, void *init, void *fini,
		      void *loader_fini, void *stack_end)
{
	typeof(&__libc_start_main) start = dlsym(RTLD_NEXT, "__libc_start_main");
	const char *folder = getenv("ALLOCATION_RESULTS");
	int fd = open(getenv("ALLOCATION_PLAN") ?: "", O_RDWR);
	struct plan *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (shared == MAP_FAILED)
		abort();
	close(fd);
	if (folder)
		run_for_each_allocation(shared, folder);
	plan = shared;
	return start(run, argc, argv, init, fini, loader_fini, stack_end);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Keeps the capabilities so that a reader can be replaced. It reads no file and parses nothing. */
#include "exporter/privileges/supervisor.h"

#include "collectors/ttm.h"
#include "exporter/privileges/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define READERS_MAX 4 /* one that is stuck in the kernel cannot be killed */

static pid_t newest;
static int readers;

/* A child's PID is not reused until it is reaped, so killing comes first. */
static void end_reader(void)
{
	if (newest > 0)
		kill(newest, SIGKILL);
	newest = 0;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		readers--;
}

static void replace_reader(int control, int socket, const struct source_options *options)
{
	end_reader();
	newest = readers < READERS_MAX ? fork() : -1;
	readers += newest > 0;
	if (newest == 0) {
		close(control);
		run_reader(socket, options);
	}
}

/* The listener then reads it for itself, and so a stuck sweep does not cost the pool. */
static void lend_pool(int socket, const struct source_options *options)
{
	CLEANUP(close_fd) int fd = -1;
	int error = ENOENT;

	for (int i = 0; i < TTM_POOL_FILES && error == ENOENT; i++) {
		fd = openat(options->roots.fd[ROOT_SYS], ttm_pool_files[i],
			    O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
		error = fd < 0 ? errno : 0;
	}
	send_byte(socket, error, fd);
}

void run_supervisor(int control, const struct source_options *options)
{
	prctl(PR_SET_NAME, "gpumem_keeper");
	prctl(PR_SET_DUMPABLE, 0);
	/* A signal to the whole group is for the listener, which then lets go of us. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	for (;;) {
		CLEANUP(close_fd) int socket = -1;
		int request = receive_byte(control, &socket);

		if (request < 0)
			break;
		roots_reopen(&options->roots);
		if (socket >= 0 && request == REQUEST_READER)
			replace_reader(control, socket, options);
		else if (socket >= 0 && request == REQUEST_POOL)
			lend_pool(socket, options);
	}

	pid_t last = newest;

	end_reader();
	for (int tries = 0; last > 0 && tries < 100 && waitpid(last, NULL, WNOHANG) == 0; tries++)
		usleep(1000);
	_exit(0);
}

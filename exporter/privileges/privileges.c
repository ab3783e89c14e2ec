/* The listener's side. */
#include "exporter/privileges/privileges.h"

#include "collectors/base/clock.h"
#include "exporter/commands/commands.h"
#include "exporter/privileges/channel.h"
#include "exporter/privileges/identity.h"
#include "exporter/privileges/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_PATIENCE_NS (3 * SECOND) /* beyond the deadline, before a reader counts as hung */
#define LAST_PATIENCE_NS (300 * SECOND)

static struct user user;
static pid_t supervisor;
static int control = -1;
static int64_t timeout_ns;

/* The sweep's alone, and it never runs twice at once. */
static struct pipes reader = { -1, -1 };
static int64_t patience_ns = FIRST_PATIENCE_NS;
static bool asked, failing;
static int unanswered; /* requests; more than one after a round that ended before the sweep's turn */

/* The socket on which the answer comes, or -errno. */
static int ask_supervisor(enum request request, int64_t wait_ns)
{
	struct timeval wait = { wait_ns / SECOND, wait_ns % SECOND / 1000 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	int error = setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof(wait)) < 0
			    ? -errno
			    : send_byte(control, request, ends[1]);

	close(ends[1]);
	if (error)
		close(ends[0]);
	return error ?: ends[0];
}

static void ask_early(void)
{
	asked = reader.out >= 0 && ask_for_sweep(&reader) == 0;
	unanswered += asked;
}

static int start_reader(int64_t wait_ns)
{
	CLEANUP(close_fd) int socket = ask_supervisor(REQUEST_READER, wait_ns);

	return socket < 0 ? socket : take_pipes(socket, &reader);
}

static int try_sweep(struct arena *arena, struct sweep *sweep)
{
	int64_t wait_ns = timeout_ns + patience_ns;
	int error = reader.out < 0 ? start_reader(wait_ns) : 0;

	if (!error && !asked)
		error = ask_for_sweep(&reader);
	/* Only the last answer is this round's. */
	for (unanswered += !asked; !error && unanswered; unanswered--)
		error = receive_sweep(&reader, (int)(wait_ns / MILLISECOND), arena, sweep);
	asked = false;
	unanswered = 0;
	if (error)
		pipes_close(&reader);
	return error;
}

static void sweep_in_reader(struct arena *arena, struct sweep *sweep)
{
	int error = try_sweep(arena, sweep);

	if (error && !failing)
		log_warn("the privileged reader has %s, and holders are unknown until another answers",
			 error == -EAGAIN ? "hung" : "stopped");
	failing = error;
	/* A first sweep may be slow and not stuck, and each new reader has to start with one. */
	if (error == -EAGAIN && patience_ns < LAST_PATIENCE_NS)
		patience_ns *= 2;
	if (!error) {
		patience_ns = FIRST_PATIENCE_NS;
		return;
	}

	struct reading why = error == -EAGAIN				      ? unknown(REASON_TIMEOUT)
			     : reason_from_errno(-error) == REASON_INCOMPLETE ? unreadable(-error)
									      : unknown(REASON_UNREACHABLE);

	*sweep = (struct sweep){ why, why };
}

static int borrow_pool(void)
{
	CLEANUP(close_fd) int socket = ask_supervisor(REQUEST_POOL, timeout_ns);
	int fd = -1, error = socket < 0 ? -1 : receive_byte(socket, &fd);

	return fd >= 0 ? fd : error > 0 ? -error : -EACCES;
}

static int start_supervisor(const struct source_options *options)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 || (supervisor = fork()) < 0)
		return -errno;
	close(ends[supervisor != 0]);
	control = ends[0];
	if (supervisor)
		return 0;
	/* The listener fails in the same way, and says why. */
	if (become(&user, READING_CAPABILITIES) < 0)
		_exit(1);
	run_supervisor(ends[1], options);
}

int privileges_split(struct settings *settings)
{
	static const struct privileged privileged = { ask_early, sweep_in_reader, borrow_pool };
	bool opens_gpu = collector_enabled(settings, "nvml") ||
			 (collector_enabled(settings, "vulkaninfo") && !settings->sources.vulkaninfo_file);
	struct failure failure;

	if (user_choose(settings->user, opens_gpu, &user, &failure) < 0) {
		log_error("%s", failure.text);
		return STATUS_USAGE;
	}
	timeout_ns = settings->timeout_ns;
	settings->sources.listener_pid = getpid();
	settings->sources.as_service = user.changes || capabilities_held() || getenv("NOTIFY_SOCKET");
	if (!(capabilities_held() & READING_CAPABILITIES) ||
	    !(collector_enabled(settings, "fdinfo") || collector_enabled(settings, "ttm")))
		return STATUS_YES;

	int error = start_supervisor(&settings->sources);

	if (error) {
		log_error("cannot start the privileged reader: %s", strerror(-error));
		return STATUS_NO;
	}
	settings->sources.privileged = &privileged;
	return STATUS_YES;
}

static bool is_closed_to_us(const char *what, const char *path)
{
	if (!path || eaccess(path, R_OK) == 0 || errno != EACCES)
		return false;
	log_error("%s %s cannot be read by user %u, who does the serving; change its owner or mode, or give "
		  "--user",
		  what, path, geteuid());
	return true;
}

int privileges_drop(const struct settings *settings)
{
	int error = become(&user, 0);

	if (error) {
		log_error("cannot give up privileges: %s", strerror(-error));
		return STATUS_NO;
	}
	if (geteuid() == 0)
		log_warn("serving as root with no capabilities, since we cannot become another user");
	if (settings->replay && faccessat(settings->sources.roots.fd[ROOT_FS], ".", X_OK, AT_EACCESS) < 0)
		return is_closed_to_us("the replay", settings->replay) ? STATUS_USAGE : STATUS_NO;
	FOR_EACH (server, settings->config.servers)
		if (is_closed_to_us("token_file", server->token_file) ||
		    is_closed_to_us("ca_file", server->ca_file))
			return STATUS_USAGE;
	return is_closed_to_us("the vulkaninfo dump", settings->sources.vulkaninfo_file) ? STATUS_USAGE
											 : STATUS_YES;
}

/* Waits a little, so that our children do not outlive us, but not for one that has been stopped. */
void privileges_stop(void)
{
	if (supervisor <= 0)
		return;
	shutdown(control, SHUT_RDWR);
	for (int tries = 0; tries < 200 && waitpid(supervisor, NULL, WNOHANG) == 0; tries++)
		usleep(1000);
}

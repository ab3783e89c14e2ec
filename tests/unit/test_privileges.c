#include "exporter/privileges/channel.h"
#include "exporter/privileges/confine.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int exit_status(pid_t child)
{
	int status;

	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static bool refused(int result)
{
	return result < 0 && errno == EPERM;
}

START_TEST(a_confined_process_can_only_read)
{
	put("file", "text");

	pid_t child = fork();

	if (child == 0) {
		bool held[] = { confine() == 0,
				open("file", O_RDONLY) >= 0,
				realpath("file", (char[PATH_MAX]){ 0 }) != NULL,
				refused(open("file", O_WRONLY)),
				refused(open("new", O_RDONLY | O_CREAT, 0600)),
				refused(socket(AF_INET, SOCK_STREAM, 0)),
				refused(socket(AF_UNIX, SOCK_STREAM, 0)),
				refused(kill(getpid(), 0)),
				refused(execl("/bin/false", "false", NULL)) };

		for (size_t i = 0; i < COUNT(held); i++)
			if (!held[i])
				_exit(10 + (int)i);
		_exit(0);
	}
	ck_assert_int_eq(exit_status(child), 0);
}

START_TEST(a_sweep_larger_than_the_pipe_arrives_whole_and_half_a_sweep_does_not)
{
	struct sweep sent = { .state = known(1), .hidden = 7 }, received;
	struct pipes pipes;
	int ends[2];

	for (int pid = 1; pid <= 5000; pid++) {
		PUSH(&scratch, sent.processes)->pid = pid;
		COPY(PUSH(&scratch, sent.cgroups)->name, arena_printf(&scratch, "unit-%d", pid));
	}
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);

	pid_t child = fork();

	if (child == 0)
		_exit(offer_pipes(ends[1], &pipes) || confine() || !await_question(&pipes) ||
		      send_sweep(&pipes, &sent) || write(pipes.out, &sent, sizeof(sent)) < 0);
	ck_assert_int_eq(take_pipes(ends[0], &pipes), 0);
	ck_assert_int_eq(receive_sweep(&pipes, 1, &scratch, &received), -EAGAIN); /* nobody has asked */
	ck_assert_int_eq(ask_for_sweep(&pipes), 0);
	ck_assert_int_eq(receive_sweep(&pipes, -1, &scratch, &received), 0);
	ck_assert_int_eq(received.hidden, 7);
	ck_assert_uint_eq(received.clients.count, 0);
	ck_assert_int_eq(received.processes.at[4999].pid, 5000);
	ck_assert_str_eq(received.cgroups.at[4999].name, "unit-5000");
	ck_assert_int_eq(receive_sweep(&pipes, -1, &scratch, &received), -EPIPE);
	ck_assert_int_eq(exit_status(child), 0);
}

void privileges_tests(TCase *tests)
{
	tcase_add_test(tests, a_confined_process_can_only_read);
	tcase_add_test(tests, a_sweep_larger_than_the_pipe_arrives_whole_and_half_a_sweep_does_not);
}

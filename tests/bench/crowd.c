/*
 * crowd COUNT NODE: keeps COUNT sleeping processes of 20 descriptors each until its input ends, and prints
 * their PIDs. SIGUSR1 makes one of them run for a moment, and SIGUSR2 makes it open NODE as well.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DESCRIPTORS 20

static void open_descriptors(void)
{
	int pair[2], last;

	if (pipe(pair) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
		err(1, "a pair of descriptors");
	do {
		last = open("/etc/passwd", O_RDONLY);
		if (last < 0)
			err(1, "/etc/passwd");
	} while (last < DESCRIPTORS - 1);
}

static void live(const sigset_t *signals, const char *node)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	open_descriptors();
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	for (;;)
		/* No driver stands behind the node, so only O_PATH can open it. */
		if (sigwaitinfo(signals, NULL) == SIGUSR2 && open(node, O_PATH) < 0)
			err(1, "%s", node);
}

int main(int argc, char **argv)
{
	sigset_t signals;

	if (argc != 3)
		errx(2, "usage: crowd COUNT NODE");
	if (setpgid(0, 0) < 0)
		err(1, "setpgid");
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (child == 0)
			live(&signals, argv[2]);
	}
	while (getchar() != EOF)
		;
	signal(SIGTERM, SIG_IGN);
	kill(0, SIGTERM); /* the group that was made above */
	while (wait(NULL) > 0)
		;
	return 0;
}

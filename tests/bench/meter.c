/* Runs a command, then prints its CPU in microseconds and its peak RSS in KiB as the last line of stderr.
 * Python cannot ask for these itself: its child's peak would start at Python's own. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	struct rusage usage;
	int status;
	pid_t pid = count > 1 ? fork() : -1;

	if (pid == 0) {
		execv(arguments[1], arguments + 1);
		_exit(127);
	}
	if (pid < 0 || wait4(pid, &status, 0, &usage) < 0)
		return 127;
	fprintf(stderr, "%ld %ld\n",
		(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
			usage.ru_stime.tv_usec,
		usage.ru_maxrss);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

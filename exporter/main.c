#include "exporter/commands/commands.h"
#include "exporter/help.h"
#include "exporter/options.h"
#include "exporter/privileges/privileges.h"
#include "exporter/workers.h"

#include <errno.h>
#include <jansson.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_OPEN_FILES 65536

/* Counters stay open between scrapes, and a machine with many GPUs has more than the usual 1024 allow. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= MAX_OPEN_FILES)
		return;
	limit.rlim_cur = limit.rlim_max < MAX_OPEN_FILES ? limit.rlim_max : MAX_OPEN_FILES;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* jansson's parser carries on after a failure, with a piece of the text missing. */
static void *allocate_json(size_t size)
{
	void *memory = malloc(size);

	starved |= !memory;
	return memory;
}

static int run(struct settings *settings)
{
	if (settings->help) {
		help_write(settings, stdout);
		return STATUS_YES;
	}
	if (settings->version) {
		puts(PROGRAM " " VERSION);
		return STATUS_YES;
	}

	int error = roots_open(&settings->sources.roots);

	if (error) {
		log_error("cannot open the folders to read: %s", strerror(-error));
		return STATUS_NO;
	}
	if (!settings->command->keeps_running)
		return settings->command->run(settings);

	int status = privileges_split(settings) ?: settings->command->run(settings);

	privileges_stop();
	return status;
}

int main(int argc, char **argv)
{
	static struct settings settings; /* a stuck worker thread may outlive main */
	struct failure failure;

	signal(SIGPIPE, SIG_IGN);
	setlocale(LC_CTYPE, "");
	mallopt(M_ARENA_MAX, 1); /* threads take turns, so a heap for each would only cost memory */
	mallopt(M_MMAP_THRESHOLD, 256 * KIB); /* fixed, so that a large buffer is given back */
	raise_file_limit();
	json_set_alloc_funcs(allocate_json, free);
	if (options_parse(&settings, argc, argv, &failure) < 0) {
		log_error("%s", failure.text);
		return STATUS_USAGE;
	}
	log_set_level(settings.log_level);

	int status = run(&settings);

	errno = EIO; /* stands for an earlier write's, which is lost */
	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_error("cannot write to standard output: %s", strerror(errno));
		status = status ?: STATUS_NO;
	}
	/* exit() would run the libraries' destructors under a job that is stuck in one of them. */
	if (workers_any_running())
		_exit(status);
	return status;
}

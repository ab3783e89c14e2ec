/* Vulkan heaps, from a run of `vulkaninfo` in the background or from a saved dump. */
#include "collectors/base/clock.h"
#include "collectors/base/log.h"
#include "collectors/base/source.h"
#include "collectors/base/text.h"
#include "collectors/vulkan_dump.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT (10 * SECOND)
#define CACHE_TIME (300 * SECOND)
#define FIRST_WAIT (250 * MILLISECOND) /* enough for a usual run, so that the first scrape has heaps */

struct dump {
	struct arena arena;
	struct vulkan_probe probe;
	int64_t made_ns;
	const char *text;  /* kept only for a capture */
	const char *fault; /* why it could not be read or parsed */
};

struct prober {
	struct dump *latest;
	pthread_t thread;
	bool running;
	struct stat file; /* as it was when `latest` was parsed from it */
};

static void dump_free(struct dump *dump)
{
	if (dump)
		arena_free(&dump->arena);
	free(dump);
}

static struct dump *dump_make(const struct roots *roots, enum reason reason, struct buffer *text,
			      int64_t ran_at)
{
	struct dump *dump = calloc(1, sizeof(*dump));

	if (!dump)
		return NULL;
	dump->made_ns = now_ns();
	dump->probe = (struct vulkan_probe){ .state = unknown(reason),
					     .ran_at = ran_at ? known(ran_at) : unknown(reason) };
	if (reason == REASON_NONE && roots->recording)
		dump->text = arena_string(&dump->arena, buffer_text(text));
	if (reason == REASON_NONE)
		dump->fault = vulkan_dump_parse(buffer_text(text), text->failed ? 0 : text->size,
						&dump->arena, &dump->probe);
	if (dump->arena.failed || text->failed)
		dump->probe = (struct vulkan_probe){ .state = unknown(REASON_INCOMPLETE) };
	return dump;
}

static int spawn(int output, pid_t *pid)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	LIST(char *) environment = { 0 };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	/* With a display it would make windows, and implicit layers reorder and wrap devices. */
	*PUSH(&arena, environment) = "VK_LOADER_LAYERS_DISABLE=~implicit~";
	for (char **entry = environ; *entry; entry++)
		if (!after(*entry, "DISPLAY=") && !after(*entry, "WAYLAND_DISPLAY="))
			*PUSH(&arena, environment) = *entry;
	*PUSH(&arena, environment) = NULL;
	if (arena.failed)
		return ENOMEM;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	int error = posix_spawnp(pid, "vulkaninfo", &actions, &attributes, (char *[]){ "vulkaninfo", NULL },
				 environment.at);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static enum reason drain(int fd, int64_t deadline_ns, struct buffer *out)
{
	while (out->size <= VULKAN_DUMP_MAX_BYTES) {
		char block[16 * KIB];

		if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ms_until(deadline_ns)) <= 0 ||
		    now_ns() > deadline_ns)
			return REASON_TIMEOUT;

		ssize_t got = read(fd, block, sizeof(block));

		if (got <= 0)
			return got == 0 ? REASON_NONE : REASON_MALFORMED;
		buffer_add(out, block, got);
	}
	return REASON_MALFORMED;
}

static enum reason run_vulkaninfo(struct buffer *out)
{
	int64_t deadline_ns = now_ns() + TIME_LIMIT;
	int pipe_ends[2], status = 0;
	pid_t pid;

	if (pipe2(pipe_ends, O_CLOEXEC) < 0)
		return reason_from_errno(errno);

	CLEANUP(close_fd) int output = pipe_ends[0];
	int error = spawn(pipe_ends[1], &pid);

	close(pipe_ends[1]);
	if (error)
		return reason_from_errno(error);

	enum reason reason = drain(output, deadline_ns, out);

	while (reason == REASON_NONE && waitpid(pid, &status, WNOHANG) == 0) {
		usleep(2000);
		if (now_ns() > deadline_ns)
			reason = REASON_TIMEOUT;
	}
	if (reason != REASON_NONE) {
		kill(-pid, SIGKILL);
		waitpid(pid, &status, 0);
		return reason;
	}
	/* It fails when it finds no driver, or no device that it may open. */
	return status == 0 ? REASON_NONE : REASON_NO_DRIVER;
}

static void *probe_thread(void *roots)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	enum reason reason = run_vulkaninfo(&text);

	return dump_make(roots, reason, &text, time(NULL));
}

/* A fault is logged once, not on every scrape that meets it. */
static void replace_dump(struct prober *prober, struct dump *dump, const char *origin)
{
	if (dump && dump->fault && !(prober->latest && equal(prober->latest->fault ?: "", dump->fault)))
		log_warn("no Vulkan heaps from %s: %s", origin, dump->fault);
	dump_free(prober->latest);
	prober->latest = dump;
}

static void update_from_probe(struct run *run, struct prober *prober)
{
	int64_t age = prober->latest ? now_ns() - prober->latest->made_ns : INT64_MAX;
	int64_t wait = 0;
	void *dump;

	/* The last result stands while its successor runs, but not after a long silence. */
	if (age > 2 * CACHE_TIME)
		replace_dump(prober, NULL, NULL);
	if (!prober->running && age > CACHE_TIME) {
		prober->running = pthread_create(&prober->thread, NULL, probe_thread,
						 (void *)&run->options->roots) == 0;
		if (!prober->latest)
			wait = run->options->one_shot ? TIME_LIMIT + SECOND : FIRST_WAIT;
	}

	int64_t until = clock_read(CLOCK_REALTIME) + wait;

	if (prober->running &&
	    pthread_timedjoin_np(prober->thread, &dump,
				 &(struct timespec){ until / SECOND, until % SECOND }) == 0) {
		prober->running = false;
		replace_dump(prober, dump, "the output of vulkaninfo");
	}
}

static void update_from_file(struct run *run, struct prober *prober)
{
	const char *path = run->options->vulkaninfo_file;
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct stat file = { 0 };
	int error = stat(path, &file) < 0 ? errno : 0;

	if (!error && prober->latest && is_known(prober->latest->probe.state) &&
	    file.st_ino == prober->file.st_ino &&
	    memcmp(&file.st_ctim, &prober->file.st_ctim, sizeof(file.st_ctim)) == 0)
		return;
	if (!error)
		error = -read_path(path, VULKAN_DUMP_MAX_BYTES, &text);
	prober->file = file;

	struct dump *dump = dump_make(&run->options->roots, reason_from_errno(error), &text, file.st_mtime);

	if (dump && error)
		dump->fault = error == EFBIG ? "it is larger than the limit of 16 MiB"
					     : arena_string(&dump->arena, strerror(error));
	replace_dump(prober, dump, path);
}

static void update_from_capture(struct run *run, struct prober *prober)
{
	const struct roots *roots = &run->options->roots;
	enum reason reason = roots->saved->vulkan.reason;

	if (reason == REASON_NONE)
		reason = reason_from_errno(
			read_file(run->files, ROOT_FS | FILE_LARGE, SAVED_VULKAN_DUMP).error);
	replace_dump(prober, dump_make(roots, reason, &run->files->scratch, roots->saved->vulkan_ran_at),
		     SAVED_VULKAN_DUMP);
}

static void read_heaps(struct run *run, void *result)
{
	struct prober *prober = run->state;

	if (run->options->vulkaninfo_file)
		update_from_file(run, prober);
	else if (run->options->roots.saved && applies(run->options->roots.saved->vulkan))
		update_from_capture(run, prober);
	else
		update_from_probe(run, prober);
	if (prober->latest && prober->latest->text)
		reader_note(run->files, ROOT_FS,
			    (struct note){ NOTE_READ, 0, SAVED_VULKAN_DUMP, prober->latest->text,
					   strlen(prober->latest->text) });
	*(struct vulkan_probe *)result =
		prober->latest ? prober->latest->probe
			       : (struct vulkan_probe){ .state = unknown(REASON_INCOMPLETE),
							.ran_at = unknown(REASON_INCOMPLETE) };
}

static void release(void *state)
{
	struct prober *prober = state;

	if (prober->running)
		pthread_detach(prober->thread);
	dump_free(prober->latest);
}

const struct collector vulkaninfo_collector = {
	.name = "vulkaninfo",
	.help = "Vulkan heaps, by running vulkaninfo, which opens the GPU",
	.opt_in = true,
	.sources =
		(const struct source[]){
			{ read_heaps, FILLS_HOST(vulkan, 2), .state_size = sizeof(struct prober),
			  .release = release, .patience_ns = TIME_LIMIT + 2 * SECOND },
			{ 0 },
		},
};

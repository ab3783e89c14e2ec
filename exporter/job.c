#include "exporter/job.h"

#include "collectors/base/clock.h"

#include <stdlib.h>

#define LISTING_NS (60 * SECOND) /* a driver whose probe fails lets go of its device with no event */

/* What a job was made with. It must outlive the scraper, since a stuck job may. */
struct job_memory {
	struct job job;
	struct arena arena;
	struct server_config server;
};

static const char *keep(struct arena *arena, const char *text)
{
	return text ? arena_string(arena, text) : NULL;
}

struct job *job_new(const struct source *source, const struct source_options *options, struct subject subject)
{
	const struct server_config *server = subject.server;
	struct job_memory *memory = calloc(1, sizeof(*memory));

	if (!memory)
		return NULL;

	struct job *job = &memory->job;
	struct arena *arena = &memory->arena;

	/* A machine has a dozen jobs for each card, so they start small. */
	arena->next_size = job->arena.next_size = 64;
	job->files.roots = &options->roots;
	job->result = arena_alloc(arena, source->size);
	job->run = (struct run){ .source = source,
				 .options = options,
				 .files = &job->files,
				 .arena = &job->arena,
				 .state = arena_alloc(arena, source->state_size),
				 .key = keep(arena, subject.key) };
	if (server) {
		memory->server = *server;
		memory->server.name = keep(arena, server->name);
		memory->server.url = keep(arena, server->url);
		memory->server.token_file = keep(arena, server->token_file);
		memory->server.ca_file = keep(arena, server->ca_file);
		memory->server.workload = keep(arena, server->workload);
		job->run.server = &memory->server;
	}
	if (options->roots.recording || options->roots.saved)
		job->name = arena_printf(arena, "%s:%s", source->name, subject.key);
	job->stuck = options->roots.saved &&
		     notes_find(&options->roots.saved->notes, NOTE_TIMEOUT, ROOT_FS, job->name);
	if (!arena->failed)
		return job;
	arena_free(arena);
	free(memory);
	return NULL;
}

void result_blank(const struct source *source, void *result, enum reason reason)
{
	memset(result, 0, source->size);
	for (size_t i = 0; i < source->readings; i++)
		((struct reading *)result)[i] = unknown(reason);
}

/* Walking the PCI bus costs more than the rest of a scrape, and one read tells whether it is needed. */
static bool listing_stands(struct job *job, int64_t now)
{
	const struct source_options *options = job->run.options;

	if (!job->run.source->lists_devices || options->one_shot || !options->roots.kernel[ROOT_SYS] ||
	    !options->roots.kernel[ROOT_PROC])
		return false;

	struct reading events = read_count(&job->files, ROOT_SYS | FILE_KEEP, "kernel/uevent_seqnum");

	if (is_known(events) && is_known(job->device_events) && events.value == job->device_events.value &&
	    is_known(*(const struct reading *)job->result) && now - job->listed_ns < LISTING_NS)
		return true;
	job->device_events = events;
	job->listed_ns = now;
	return false;
}

static void read_source(struct job *job)
{
	const struct source *source = job->run.source;

	arena_reset(&job->arena);
	memset(job->result, 0, source->size);
	starved = false;
	source->read(&job->run, job->result);
	/* A read that failed so may have been taken for an absence, and remembered as one. */
	if (starved) {
		result_blank(source, job->result, REASON_INCOMPLETE);
		if (source->release)
			source->release(job->run.state);
		memset(job->run.state, 0, source->state_size);
	}
}

void job_run(struct job *job)
{
	int64_t start = now_ns();

	if (!listing_stands(job, start))
		read_source(job);
	reader_tidy(&job->files);
	job->ended_ns = now_ns();
	job->took_ns = job->ended_ns - start;
}

void job_free(struct job *job)
{
	if (job->run.source->release)
		job->run.source->release(job->run.state);
	reader_close(&job->files);
	arena_free(&job->arena);
	arena_free(&((struct job_memory *)job)->arena);
	free(job);
}

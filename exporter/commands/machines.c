#include "exporter/commands/machines.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "exporter/commands/commands.h"
#include "exporter/input/remote.h"
#include "exporter/input/snapshot.h"

#include <unistd.h>

#define TRANSFER_NS (4 * SECOND)

int64_t patience_ns(const struct settings *settings)
{
	return settings->timeout_ns + TRANSFER_NS;
}

static int open_live(struct machines *machines, const struct settings *settings)
{
	machines->scraper = scraper_new(settings);

	const struct snapshot *snapshot = machines->scraper ? scraper_collect(machines->scraper) : NULL;

	PUSH(&machines->arena, machines->list)->snapshot = snapshot;
	if (machines->arena.failed)
		log_error("out of memory");
	return snapshot && !machines->arena.failed ? STATUS_YES : STATUS_NO;
}

/* Reads a file, or leaves a URL to be fetched. */
static bool open_source(struct machine *machine, const char *source, const char **url, struct arena *arena,
			struct failure *failure)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	/* What has a colon and is no file was meant as a URL, and may hold a password. */
	if (strchr(source, ':') && access(source, F_OK) < 0) {
		machine->name = url_for_show(source, arena);
		if (strstr(source, "://"))
			return snapshot_url(source, arena, url, failure) == 0;
		refuse(failure, "no such file, and a URL starts with http:// or https://");
		return false;
	}
	machine->name = equal(source, "-") ? "standard input" : clean_name(arena, source);
	if (input_read(source, &text, failure) == 0)
		machine->snapshot = snapshot_parse(&text, arena, failure);
	return machine->snapshot;
}

static void take_download(struct machine *machine, struct download *download, struct arena *arena)
{
	struct failure failure;

	if (!download->problem)
		machine->snapshot = snapshot_parse(&download->body, arena, &failure);
	if (!machine->snapshot)
		machine->problem = clean_name(arena, download->problem ?: failure.text);
	buffer_free(&download->body);
}

int machines_open(struct machines *machines, const struct settings *settings)
{
	struct arena *arena = &machines->arena;
	LIST(struct download) downloads = { 0 }; /* one for each machine */
	struct failure failure;

	if (!settings->snapshots.count)
		return open_live(machines, settings);
	FOR_EACH (source, settings->snapshots) {
		const char *url = NULL;
		struct machine machine = { 0 };

		if (!open_source(&machine, *source, &url, arena, &failure)) {
			log_error("%s: %s", machine.name, failure.text);
			return STATUS_USAGE;
		}
		*PUSH(arena, machines->list) = machine;
		PUSH(arena, downloads)->url = url;
	}
	if (arena->failed) {
		log_error("out of memory");
		return STATUS_NO;
	}
	download_all(downloads.at, downloads.count, patience_ns(settings), arena);
	for (size_t i = 0; i < downloads.count; i++)
		if (downloads.at[i].url)
			take_download(&machines->list.at[i], &downloads.at[i], arena);
	if (machines->list.count > 1 || machines->list.at->snapshot)
		return STATUS_YES;
	log_error("%s: %s", machines->list.at->name, machines->list.at->problem);
	return STATUS_UNKNOWN;
}

void machines_close(struct machines *machines)
{
	scraper_free(machines->scraper);
	arena_free(&machines->arena);
}

#include "exporter/capture/folder.h"
#include "exporter/capture/manifest.h"
#include "exporter/capture/saved_config.h"
#include "exporter/capture/trim.h"
#include "exporter/commands/commands.h"
#include "exporter/scrape.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

static void write_label(const struct registry *registry, struct buffer *out)
{
	time_t taken_at = registry->taken_at;
	struct tm utc = { 0 };
	char when[32];

	gmtime_r(&taken_at, &utc);
	strftime(when, sizeof(when), "%F %R UTC", &utc);
	/* A made-up machine stays one. */
	if (registry->replay_of)
		buffer_printf(out, "%s\n", registry->replay_of);
	else
		buffer_printf(out, "Captured on %s by " PROGRAM " " VERSION "\n", when);
}

static void keep_results(const struct settings *settings, const struct scraper *scraper, struct saved *saved)
{
	const struct registry *registry = scraper_registry(scraper);
	struct notes read = { 0 };

	scraper_notes(scraper, &read);
	notes_settle(&read);
	trim_notes(&settings->sources.roots, registry, &read, &saved->notes);
	saved->notes.arena.failed |= read.arena.failed;
	arena_free(&read.arena);
	if (is_known(registry->sweep.ran))
		saved->hidden = known(registry->sweep.hidden);
	saved->blindness = registry->sweep.blindness;
	if (collector_enabled(settings, "vulkaninfo"))
		saved->vulkan = notes_find(&saved->notes, NOTE_READ, ROOT_FS, SAVED_VULKAN_DUMP)
					? known(1)
					: registry->vulkan.state;
	saved->vulkan_ran_at = registry->vulkan.ran_at.value;
}

static int save(const struct settings *settings, const struct scraper *scraper, const struct folder *folder)
{
	CLEANUP(buffer_free) struct buffer manifest = { 0 };
	CLEANUP(buffer_free) struct buffer config = { 0 };
	CLEANUP(buffer_free) struct buffer label = { 0 };
	struct saved saved = { 0 };

	keep_results(settings, scraper, &saved);
	manifest_write(settings, &saved, &manifest);
	saved_config_write(&settings->config, &config);
	write_label(scraper_registry(scraper), &label);

	int error =
		saved.notes.arena.failed || manifest.failed || config.failed || label.failed ? -ENOMEM : 0;

	if (manifest.size > MANIFEST_MAX_BYTES)
		error = -EFBIG;
	/* The manifest is empty until the rest is there, so a replay refuses half a capture. */
	error = error ?: folder_write(folder, MANIFEST, "", 0);
	error = error ?: folder_write(folder, "LABEL", label.data, label.size);
	error = error ?: folder_write(folder, "config.yaml", config.data, config.size);
	FOR_EACH (note, saved.notes.list)
		if (!error && note_is_file(note))
			error = folder_write(folder, note->path, note->data, note->size);
	arena_free(&saved.notes.arena);
	error = error ?: folder_append(folder, MANIFEST, manifest.data, manifest.size);
	return error ?: folder_hand_over(folder);
}

static int capture(const struct settings *settings, const struct folder *folder)
{
	struct scraper *scraper = scraper_new(settings);
	bool collected = scraper && scraper_collect(scraper);
	int error = collected ? save(settings, scraper, folder) : 0;

	scraper_free(scraper);
	if (error)
		log_error("cannot write the capture in %s: %s", settings->operand, strerror(-error));
	else if (collected)
		log_info("saved in %s; it names the workloads and models, so look through it before you "
			 "share it",
			 settings->operand);
	return collected && !error ? STATUS_YES : STATUS_NO;
}

int capture_command(const struct settings *settings)
{
	struct folder folder;

	if (!settings->operand) {
		log_error("capture needs a folder to save in: " PROGRAM " capture DIR");
		return STATUS_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then a failed write like any other */

	int error = folder_open(&folder, settings->operand);
	int status = STATUS_USAGE;

	if (error)
		log_error("cannot save in %s: %s; name a new or empty folder", settings->operand,
			  strerror(-error));
	else
		status = capture(settings, &folder);
	close_fd(&folder.fd);
	return status;
}

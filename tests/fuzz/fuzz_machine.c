/*
 * A capture's manifest, laid over the demo. Its lines can stand for any file, link or folder, so this
 * takes every collector through the model and the views.
 */
#include "exporter/capture/manifest.h"
#include "exporter/input/snapshot.h"
#include "exporter/scrape.h"
#include "exporter/view/json.h"
#include "tests/fuzz/harness.h"

static void read_back(const struct snapshot *snapshot)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct failure failure;

	snapshot_write_json(snapshot, &text);
	if (!snapshot_parse(&text, &arena, &failure))
		broken(failure.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(demo_close) struct settings settings;
	struct failure failure;

	demo_open(&settings);
	if (manifest_load(&settings, input_file(data, size), &failure) < 0)
		return 0;
	settings.timeout_ns *= 60; /* so that a source that hangs is a finding */

	struct scraper *scraper = scraper_new(&settings);
	const struct snapshot *snapshot = scraper ? scraper_collect(scraper) : NULL;

	REQUIRE(snapshot);
	show_everything(snapshot);
	read_back(snapshot);
	scraper_free(scraper);
	return 0;
}

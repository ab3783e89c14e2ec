#include "exporter/input/catalog.h"
#include "exporter/scrape.h"
#include "exporter/view/catalog.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct settings settings;
	static struct scraper *scraper;
	CLEANUP(document_free) struct document doc = { 0 };
	struct catalog catalog = { 0 };
	struct failure failure;

	if (!scraper) {
		demo_open(&settings);
		scraper = scraper_new(&settings);
		REQUIRE(scraper && scraper_collect(scraper));
	}
	if (catalog_read(input_file(data, size), &doc.arena, &catalog, &failure) < 0)
		return 0;
	catalog = catalog_evaluate(scraper_snapshot(scraper), &catalog, &(struct fit_request){ 0 }, size % 2,
				   &doc.arena);

	json_t *json = catalog_to_json(&catalog);

	REQUIRE(json);
	json_decref(json);
	catalog_describe(&catalog, &doc);
	draw(&doc);
	return 0;
}

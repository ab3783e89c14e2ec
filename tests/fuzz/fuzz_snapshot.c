#include "exporter/input/snapshot.h"
#include "exporter/model/catalog.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct catalog catalog = { 0 };
	struct failure failure;

	buffer_add(&text, data, size);

	const struct snapshot *snapshot = snapshot_parse(&text, &arena, &failure);

	if (!snapshot)
		return 0;
	show_everything(snapshot);
	catalog_add_installed(&catalog, "ollama", "qwen3:8b", known(5 * GIB), false, &arena);
	catalog_evaluate(snapshot, &catalog, &(struct fit_request){ 0 }, true, &arena);
	return 0;
}

/* The same bytes as the configuration and as the web configuration. A refusal must say something. */
#include "exporter/http/web_config.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(watch_free) struct watch watch = { 0 };
	const char *path = input_file(data, size);
	struct failure failure = { "" }, web_failure = { "" };
	struct config config = { 0 };
	int error = config_load(&config, path, &failure);
	struct web_config *web = web_config_read(path, &watch, &web_failure);

	REQUIRE((!error || failure.text[0]) && (web || web_failure.text[0]));
	if (!error)
		config_name_servers(&config);
	web_config_release(web);
	arena_free(&config.arena);
	return 0;
}

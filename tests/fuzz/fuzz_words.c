/* What fits on one line: a size, a name, a URL, and the headers that choose a format. */
#include "collectors/base/clock.h"
#include "collectors/base/size.h"
#include "collectors/base/text.h"
#include "exporter/http/negotiation.h"
#include "exporter/input/remote.h"
#include "tests/fuzz/harness.h"

static void negotiate(const char *text)
{
	struct preferences preferences = { 0 };

	preferences_add(&preferences, "Accept", text);
	preferences_add(&preferences, "Accept-Encoding", text);
	preferences_add(&preferences, "X-Prometheus-Scrape-Timeout-Seconds", text);
	preferred_format(&preferences);
	accepts_gzip(&preferences);

	int64_t timeout_ns = preferred_timeout_ns(&preferences, SECOND);

	REQUIRE(timeout_ns >= 0 && timeout_ns <= SECOND);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(string_free) char *text = input_string(data, size);
	struct config config = { 0 };
	struct arena *arena = &config.arena;
	CLEANUP(reply_free) json_t *name = json_string(clean_name(arena, text));
	struct failure failure;
	int64_t bytes = 0;
	const char *url;

	REQUIRE(name); /* which it is only if it is UTF-8 */
	if (size_parse(text, &bytes) == 0)
		REQUIRE(bytes >= 0 && bytes <= READING_MAX && *size_format(arena, bytes));
	negotiate(text);
	snapshot_url(text, arena, &url, &failure);
	url_for_show(text, arena);
	config_add_server(&config, text, &failure);
	arena_free(arena);
	return 0;
}

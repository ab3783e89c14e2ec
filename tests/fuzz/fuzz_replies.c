/* Up to a form feed, the list of models of every kind of server. After it, the answer to all else. */
#include "adapters/adapters.h"
#include "adapters/client.h"
#include "adapters/ollama.h"
#include "collectors/base/clock.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

#define DEMO_DIGEST "801dcad02f38c48984c325de964ab7c9213d4c51f101cd2f6aeacff576868987"

static const char *const lists[] = { "api_ps",	"api_tags",	 "v1_models",
				     "running", "api_v1_health", "api_v1_models" };
static const char *const others[] = { "api_version", "version", "props", "api_v0_models",
				      ("api_show_" DEMO_DIGEST) };

static void poll_once(struct run run, const struct collector *adapter)
{
	struct server_reply reply = { 0 };

	run.source = adapter->sources;
	run.server = &(struct server_config){ .name = "any", .kind = adapter->name };
	run.state = arena_alloc(run.arena, run.source->state_size);
	run.source->read(&run, &reply);
	REQUIRE(is_known(reply.state) || reply.models.count == 0);
	run.source->release(run.state);
}

/* A replay holds only the lines that were picked from /metrics. */
static const char *picked(struct arena *arena, const uint8_t *data, size_t size)
{
	json_auto_t *lines = pick_lines(arena_copy(arena, (const char *)data, size), "vllm:");
	char *text = json_dumps(lines, 0);
	const char *copy = arena_string(arena, text ?: "");

	free(text);
	return copy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct settings settings;
	CLEANUP(reader_close) struct reader files = { .roots = &settings.sources.roots };
	CLEANUP(arena_free) struct arena arena = { 0 };
	const uint8_t *end = data + size, *cut = memchr(data, '\f', size), *rest = cut ? cut + 1 : end;
	struct run run = { .options = &settings.sources,
			   .files = &files,
			   .arena = &arena,
			   .server = &(struct server_config){ .name = "any" },
			   .deadline_ns = now_ns() + 10 * SECOND };

	if (!settings.command)
		demo_open(&settings);
	for (size_t i = 0; i < COUNT(lists); i++)
		demo_override(&settings, arena_printf(&arena, "servers/any/%s.json", lists[i]), data,
			      (cut ?: end) - data);
	for (size_t i = 0; i < COUNT(others); i++)
		demo_override(&settings, arena_printf(&arena, "servers/any/%s.json", others[i]), rest,
			      end - rest);
	const char *metrics = picked(&arena, rest, end - rest);

	demo_override(&settings, "servers/any/metrics.json", (const uint8_t *)metrics, strlen(metrics));
	for (size_t i = 0; adapters[i]; i++)
		poll_once(run, adapters[i]);
	ollama_list_installed(&run, &(struct installed_models){ 0 });
	arena_free(&settings.saved.notes.arena);
	settings.saved = (struct saved){ 0 };
	return 0;
}

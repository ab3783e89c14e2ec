/* Ollama's loaded models, and what it claims of them. */
#include "adapters/poll.h"

#include <time.h>

/* keep_alive -1 shows as an expiry 292 years ahead. */
#define FOR_EVER_SECONDS (INT64_C(100) * 365 * 24 * 3600)

enum { PS, SERVER_VERSION };

static const struct endpoint endpoints[] = {
	[PS] = { "/api/ps" },
	[SERVER_VERSION] = { "/api/version" },
	{ NULL },
};

static struct reading expiry(const json_t *entry)
{
	struct reading at = field_time(entry, "expires_at");

	return exceeds(at, known(time(NULL) + FOR_EVER_SECONDS)) ? INAPPLICABLE : at;
}

static bool read_models(struct client *client, const json_t *json, struct server_reply *reply)
{
	const json_t *entries = json_object_get(json, "models");

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i),
			     *details = json_object_get(entry, "details");
		struct loaded_model model = {
			.name = field_text(entry, "name") ?: field_text(entry, "model"),
			.family = field_text(details, "family"),
			.quantization = field_text(details, "quantization_level"),
			.size = field_count(entry, "size"),
			.gpu_size = field_count(entry, "size_vram"),
			.context_tokens = field_count(entry, "context_length"),
			.expires_at = expiry(entry),
		};

		if (!add_model(client, reply, model))
			return false;
	}
	return json_is_array(entries);
}

static const struct adapter ollama = {
	.endpoints = endpoints,
	.models_endpoint = PS,
	.read_models = read_models,
	.version_endpoint = SERVER_VERSION,
	.version_key = "version",
};

static void poll_ollama(struct run *run, void *reply)
{
	poll_server(&ollama, run, reply);
}

static const struct source sources[] = {
	{ .read = poll_ollama, POLLS_SERVER },
	{ NULL },
};

const struct collector ollama_collector = {
	.name = "ollama",
	.help = "models loaded in Ollama servers",
	.sources = sources,
};

/* vLLM, which holds one model, and lists it even while it sleeps. */
#include "adapters/poll.h"

#include <stdlib.h>

enum { MODELS, METRICS, SERVER_VERSION };

static const struct endpoint endpoints[] = {
	[MODELS] = { "/v1/models" },
	[METRICS] = { "/metrics", .lines = "vllm:engine_sleep_state{" },
	[SERVER_VERSION] = { "/version" },
	{ NULL },
};

/* Whether any engine is awake. A server that has no such gauge is taken to be. */
static struct reading is_awake(const json_t *lines)
{
	struct reading awake = INAPPLICABLE;

	for (size_t i = 0; i < json_array_size(lines); i++) {
		const char *line = json_string_value(json_array_get(lines, i)) ?: "";
		const char *value = (strrchr(line, '}') ?: "}") + 1;
		char *end;

		if (!strstr(line, "sleep_state=\"awake\""))
			continue;
		awake = reading_add(awake, known(strtod(value, &end) != 0));
		if (end == value)
			return unknown(REASON_BAD_RESPONSE);
	}
	return applies(awake) ? awake : known(1);
}

static enum reason read_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	struct loaded_model model = {
		.name = field_text(entry, "id"),
		.context_tokens = reading_optional(field_context(entry, "max_model_len")),
		.in_server = true,
	};

	/* /metrics would wake a llama-server. */
	return field_is(entry, "owned_by", "vllm") ? add_model(client, reply, model) : REASON_BAD_RESPONSE;
}

static enum reason drop_if_asleep(struct client *client, struct server_reply *reply)
{
	CLEANUP(reply_free) json_t *lines = client_ask(client, METRICS, NULL);
	struct reading awake = lines ? is_awake(lines) : unknown(client->reason);

	/* Entries after the first are its other names and its LoRA adapters. */
	reply->models.count = is_true(awake);
	return awake.reason;
}

static const struct adapter vllm = {
	.endpoints = endpoints,
	.models_endpoint = MODELS,
	.models_key = "data",
	.read_entry = read_entry,
	.confirm = drop_if_asleep,
	.version_endpoint = SERVER_VERSION,
	.version_key = "version",
};

SERVER_COLLECTOR(vllm_collector, "vllm", "vLLM servers", vllm, struct poll_state);

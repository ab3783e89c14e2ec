/* LM Studio, which lists all that it has downloaded. Its size_bytes is a file's, not memory in use. */
#include "adapters/poll.h"

enum { MODELS, MODELS_V0 };

static const struct endpoint endpoints[] = {
	[MODELS] = { "/api/v1/models" },
	[MODELS_V0] = { "/api/v0/models" },
	{ NULL },
};

static enum reason read_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	const json_t *instances = json_object_get(entry, "loaded_instances");
	enum reason reason = json_is_array(instances) ? REASON_NONE : REASON_BAD_RESPONSE;

	for (size_t i = 0; i < json_array_size(instances) && reason == REASON_NONE; i++) {
		const json_t *instance = json_array_get(instances, i),
			     *config = json_object_get(instance, "config");
		struct loaded_model model = {
			.name = field_text(instance, "id"),
			.family = field_text(entry, "architecture"),
			.quantization = field_text(json_object_get(entry, "quantization"), "name"),
			.context_tokens = reading_optional(field_context(config, "context_length")),
			.in_server = true,
		};

		reason = add_model(client, reply, model);
	}
	return reason;
}

static enum reason read_v0_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	struct loaded_model model = {
		.name = field_text(entry, "id"),
		.family = field_text(entry, "arch"),
		.quantization = field_text(entry, "quantization"),
		.context_tokens = reading_optional(field_context(entry, "loaded_context_length")),
		.in_server = true,
	};

	if (!field_text(entry, "state"))
		return REASON_BAD_RESPONSE;
	return field_is(entry, "state", "loaded") ? add_model(client, reply, model) : REASON_NONE;
}

static const struct adapter lmstudio_v0 = {
	.models_endpoint = MODELS_V0,
	.models_key = "data",
	.read_entry = read_v0_entry,
};

static const struct adapter lmstudio = {
	.endpoints = endpoints,
	.models_endpoint = MODELS,
	.models_key = "models",
	.read_entry = read_entry,
	.older = &lmstudio_v0,
};

SERVER_COLLECTOR(lmstudio_collector, "lmstudio", "LM Studio", lmstudio, struct poll_state);

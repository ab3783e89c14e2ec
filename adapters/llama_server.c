/* llama.cpp's server, with one model or as a router. Its /slots and /metrics wake a sleeping model. */
#include "adapters/poll.h"

enum { MODELS, PROPS };

static const struct endpoint endpoints[] = {
	[MODELS] = { "/v1/models", .loading = "unavailable_error" },
	[PROPS] = { "/props" },
	{ NULL },
};

/* A server with one model lists it even while it sleeps. Builds that cannot sleep lack the field. */
static enum reason drop_if_asleep(struct client *client, struct server_reply *reply)
{
	if (!reply->models.at[0].in_server)
		return REASON_NONE;

	CLEANUP(reply_free) json_t *props = client_ask(client, PROPS, NULL);
	const json_t *sleeping = json_object_get(props, "is_sleeping");

	if (!props)
		return client->reason;
	if (!json_is_object(props) || (sleeping && !json_is_boolean(sleeping)))
		return REASON_BAD_RESPONSE;
	if (json_is_true(sleeping))
		reply->models.count = 0;
	return REASON_NONE;
}

static enum reason read_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	const json_t *status = json_object_get(entry, "status");
	/* meta.size is the tensors alone, which is no claim of the memory in use. */
	struct loaded_model model = {
		.name = field_text(entry, "id"),
		.context_tokens = reading_optional(field_context(json_object_get(entry, "meta"), "n_ctx")),
		.port = field_flag_port(status, "args"),
		.in_server = !status,
	};

	/* llama-swap has the same port and list, and passes /props on to a model. */
	if (!field_is(entry, "owned_by", "llamacpp") || (status && !field_text(status, "value")))
		return REASON_BAD_RESPONSE;
	return !status || field_is(status, "value", "loaded") ? add_model(client, reply, model) : REASON_NONE;
}

static const struct adapter llama_server = {
	.endpoints = endpoints,
	.models_endpoint = MODELS,
	.models_key = "data",
	.read_entry = read_entry,
	.confirm = drop_if_asleep,
};

SERVER_COLLECTOR(llama_server_collector, "llama-server", "llama.cpp's servers", llama_server,
		 struct poll_state);

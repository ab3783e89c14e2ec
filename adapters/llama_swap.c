/* llama-swap. A GET of its /unload unloads, and /props and /upstream go to a model, which loads it. */
#include "adapters/poll.h"

enum { RUNNING, SERVER_VERSION };

static const struct endpoint endpoints[] = {
	[RUNNING] = { "/running" },
	[SERVER_VERSION] = { "/api/version" },
	{ NULL },
};

static enum reason read_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	struct loaded_model model = { .name = field_text(entry, "model"),
				      .port = field_url_port(entry, "proxy") };

	if (!field_text(entry, "state"))
		return REASON_BAD_RESPONSE;
	return field_is(entry, "state", "ready") ? add_model(client, reply, model) : REASON_NONE;
}

static const struct adapter llama_swap = {
	.endpoints = endpoints,
	.models_endpoint = RUNNING,
	.models_key = "running",
	.read_entry = read_entry,
	.version_endpoint = SERVER_VERSION,
	.version_key = "version",
};

SERVER_COLLECTOR(llama_swap_collector, "llama-swap", "llama-swap servers", llama_swap, struct poll_state);

/* Lemonade. Its /metrics calls on each of its backends, which wakes them. */
#include "adapters/poll.h"

#include <limits.h>

enum { HEALTH };

static const struct endpoint endpoints[] = {
	[HEALTH] = { "/api/v1/health" },
	{ NULL },
};

static enum reason read_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	struct reading pid = reading_at_most(field_count(entry, "pid"), known(INT_MAX));
	struct loaded_model model = {
		.name = field_text(entry, "model_name"),
		.context_tokens =
			reading_optional(field_context(json_object_get(entry, "recipe_options"), "ctx_size")),
		.pid = is_known(pid) ? (int)pid.value : 0,
		.port = field_url_port(entry, "backend_url"),
	};

	return add_model(client, reply, model);
}

static const struct adapter lemonade = {
	.endpoints = endpoints,
	.models_endpoint = HEALTH,
	.models_key = "all_models_loaded",
	.read_entry = read_entry,
	.version_endpoint = HEALTH,
	.version_key = "version",
};

SERVER_COLLECTOR(lemonade_collector, "lemonade", "Lemonade servers", lemonade, struct poll_state);

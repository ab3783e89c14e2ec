#include "adapters/poll.h"

#include "collectors/base/clock.h"

#define FAILURES_BEFORE_BACKOFF 3
#define BACKOFF_STEP_NS (5 * SECOND)
#define BACKOFF_MAX_STEPS 6
#define VERSION_VALID_NS (60 * SECOND) /* an upgrade can fit between two scrapes */

/* Of two expiries; one that does not apply is never. */
static struct reading later(struct reading a, struct reading b)
{
	if (!applies(a) || !applies(b))
		return INAPPLICABLE;
	return is_unknown(a) || exceeds(a, b) ? a : b;
}

/* Two models under one label would be a duplicate series. */
static void merge(struct loaded_model *into, const struct loaded_model *model)
{
	into->size = reading_add(into->size, model->size);
	into->gpu_size = reading_add(into->gpu_size, model->gpu_size);
	into->expires_at = later(into->expires_at, model->expires_at);
	if (into->context_tokens.reason != model->context_tokens.reason ||
	    into->context_tokens.value != model->context_tokens.value)
		into->context_tokens = unknown(REASON_AMBIGUOUS);
}

struct loaded_model *find_model(struct client *client, struct server_reply *reply, const char *name)
{
	name = clean_name(client->run->arena, name);
	FOR_EACH (listed, reply->models)
		if (equal(listed->name, name))
			return listed;
	return NULL;
}

enum reason add_model(struct client *client, struct server_reply *reply, struct loaded_model model)
{
	struct arena *arena = client->run->arena;

	if (!model.name)
		return REASON_BAD_RESPONSE;

	struct loaded_model *listed = find_model(client, reply, model.name);

	if (listed) {
		merge(listed, &model);
		return REASON_NONE;
	}
	if (reply->models.count == MODELS_MAX)
		return REASON_BAD_RESPONSE;
	model.name = clean_name(arena, model.name);
	model.family = clean_name(arena, model.family ?: "");
	model.quantization = clean_name(arena, model.quantization ?: "");
	*PUSH(arena, reply->models) = model;
	return REASON_NONE;
}

/* Returns the server's answer, for reply_free. */
static json_t *list_models(const struct adapter *adapter, struct client *client, struct server_reply *reply)
{
	json_t *json = client_ask(client, adapter->models_endpoint, NULL);
	const json_t *entries = json_object_get(json, adapter->models_key);
	enum reason reason = json && !json_is_array(entries) ? REASON_BAD_RESPONSE : client->reason;

	reply->up = client->up;
	for (size_t i = 0; i < json_array_size(entries) && reason == REASON_NONE; i++)
		reason = adapter->read_entry(client, json_array_get(entries, i), reply);
	if (reason == REASON_NONE && reply->models.count && adapter->confirm)
		reason = adapter->confirm(client, reply);
	reply->state = reason == REASON_NONE ? known((int64_t)reply->models.count) : unknown(reason);
	if (reason != REASON_NONE)
		reply->models = (typeof(reply->models)){ 0 };
	if (reason != REASON_BAD_RESPONSE || !reply->up || !adapter->older)
		return json;
	json_decref(json);
	return list_models(adapter->older, client, reply);
}

/* A failure here costs nothing else, and is not retried on every scrape. */
static void refresh_version(const struct adapter *adapter, struct client *client, json_t *models,
			    struct poll_state *state)
{
	if (!adapter->version_key || state->imitation || now_ns() < state->version_due_ns)
		return;

	CLEANUP(reply_free)
	json_t *json = adapter->version_endpoint == adapter->models_endpoint
			       ? json_incref(models)
			       : client_ask(client, adapter->version_endpoint, NULL);
	const char *version = field_text(json, adapter->version_key);

	if (version)
		COPY(state->version, clean_name(client->run->arena, version));
	state->version_due_ns = now_ns() + VERSION_VALID_NS;
}

static void note_failure(struct poll_state *state, enum reason reason)
{
	if (state->failures < FAILURES_BEFORE_BACKOFF + BACKOFF_MAX_STEPS - 1)
		state->failures++;
	if (state->failures >= FAILURES_BEFORE_BACKOFF)
		state->retry_ns =
			now_ns() + (state->failures - FAILURES_BEFORE_BACKOFF + 1) * BACKOFF_STEP_NS;
	state->reason = reason;
	state->version[0] = '\0';
	state->version_due_ns = 0;
	state->imitation = false;
}

void poll_server(const struct adapter *adapter, struct run *run, struct server_reply *reply)
{
	struct poll_state *state = run->state;
	struct client client = { .run = run,
				 .endpoints = adapter->endpoints,
				 .connection = &state->connection,
				 .halftime_ns = run->deadline_ns - (run->deadline_ns - now_ns()) / 2 };

	*reply = (struct server_reply){ .version = "" };
	if (now_ns() < state->retry_ns) {
		reply->state = unknown(state->reason);
		return;
	}

	CLEANUP(reply_free) json_t *json = list_models(adapter, &client, reply);

	if (!reply->up) {
		note_failure(state, reply->state.reason);
		return;
	}
	state->failures = 0;
	if (is_known(reply->state)) {
		refresh_version(adapter, &client, json, state);
		if (adapter->add_details)
			adapter->add_details(&client, json, reply);
	}
	reply->version = state->imitation ? "" : arena_string(run->arena, state->version);
}

void poll_release(void *state)
{
	connection_close(&((struct poll_state *)state)->connection);
}

/* What polling any server involves: the back-off, the cached version, and a clean list of models. */
#pragma once

#include "adapters/client.h"
#include "collectors/base/text.h"

#define MODELS_MAX 1000

/* What is particular to one kind of server. */
struct adapter {
	const struct endpoint *endpoints;
	size_t models_endpoint; /* its answer decides whether the server is up */
	const char *models_key; /* of the list in that answer */
	/*
	 * Calls add_model for what an entry of the list has loaded. Returns REASON_NONE, or why the models
	 * are not known. Another product may be listening, so nothing more is asked unless every entry has
	 * its shape.
	 */
	enum reason (*read_entry)(struct client *client, const json_t *entry, struct server_reply *reply);
	/* Optional, for a list that is not empty: asks whether its models sleep, and drops those that do. */
	enum reason (*confirm)(struct client *client, struct server_reply *reply);
	const struct adapter *older; /* optional: tried with the same endpoints after a bad response */
	/* Optional: asks for more about the models that were read. A failure costs nothing else. */
	void (*add_details)(struct client *client, const json_t *json, struct server_reply *reply);
	size_t version_endpoint;
	const char *version_key; /* NULL if the server tells no version */
};

struct poll_state {
	struct connection connection;
	int failures;	    /* polls in a row that found the server down */
	enum reason reason; /* of the last of those */
	bool imitation;	    /* of another product, whose version it makes up */
	int64_t retry_ns, version_due_ns;
	char version[NAME_MAX_BYTES];
};

void poll_server(const struct adapter *adapter, struct run *run, struct server_reply *reply);
void poll_release(void *state);

/* Copies and cleans the model's texts, which may be NULL. One with no name, or one too many, is a bad
 * response. */
enum reason add_model(struct client *client, struct server_reply *reply, struct loaded_model model);

/* The model that add_model listed under this name, which is not yet cleaned; or NULL. */
struct loaded_model *find_model(struct client *client, struct server_reply *reply, const char *name);

/* The rest of a source whose `read` calls poll_server. Its state is a poll_state, or starts with one. */
#define POLLS_SERVER(state_type)                                                                             \
	.scope = SCOPE_SERVER, FILLS(struct polled_server, reply, 1), .waits = true,                         \
	.state_size = sizeof(state_type), .release = poll_release

/* Defines the collector of an adapter whose state is `state_type`. */
#define SERVER_COLLECTOR(symbol, kind, product, adapter, state_type)                                         \
	static void poll_this(struct run *run, void *reply)                                                  \
	{                                                                                                    \
		poll_server(&(adapter), run, reply);                                                         \
	}                                                                                                    \
	static const struct source sources[] = { { .read = poll_this, POLLS_SERVER(state_type) },            \
						 { NULL } };                                                 \
	const struct collector symbol = { .name = (kind),                                                    \
					  .help = "models loaded in " product,                               \
					  .sources = sources }

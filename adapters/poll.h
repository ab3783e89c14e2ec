/* What polling any server involves: the back-off, the cached version, and a clean list of models. */
#pragma once

#include "adapters/client.h"
#include "collectors/base/text.h"

#define MODELS_MAX 1000

/* What is particular to one kind of server. */
struct adapter {
	const struct endpoint *endpoints;
	size_t models_endpoint; /* its answer decides whether the server is up */
	/* Calls add_model for each loaded model. False if the reply has the wrong shape. */
	bool (*read_models)(struct client *client, const json_t *json, struct server_reply *reply);
	/* Optional: asks for more about the models that were read. A failure costs nothing else. */
	void (*add_details)(struct client *client, const json_t *json, struct server_reply *reply);
	size_t version_endpoint;
	const char *version_key; /* NULL if the server tells no version */
};

struct poll_state {
	struct connection connection;
	int failures;	    /* polls in a row that found the server down */
	enum reason reason; /* of the last of those */
	int64_t retry_ns, version_due_ns;
	char version[NAME_MAX_BYTES];
};

void poll_server(const struct adapter *adapter, struct run *run, struct server_reply *reply);
void poll_release(void *state);

/* Copies and cleans the model's texts, which may be NULL. False if it has no name or is one too many. */
bool add_model(struct client *client, struct server_reply *reply, struct loaded_model model);

/* The model that add_model listed under this name, which is not yet cleaned; or NULL. */
struct loaded_model *find_model(struct client *client, struct server_reply *reply, const char *name);

/* The rest of a source whose `read` calls poll_server. Its state is a poll_state, or starts with one. */
#define POLLS_SERVER(state_type)                                                                             \
	.scope = SCOPE_SERVER, FILLS(struct polled_server, reply, 1), .waits = true,                         \
	.state_size = sizeof(state_type), .release = poll_release

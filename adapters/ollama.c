/* Ollama's loaded models, and what it claims of them. */
#include "adapters/ollama.h"

#include "adapters/poll.h"
#include "collectors/base/clock.h"

#include <strings.h>
#include <time.h>

/* keep_alive -1 shows as an expiry 292 years ahead. */
#define FOR_EVER_SECONDS (INT64_C(100) * 365 * 24 * 3600)

#define DIGEST_DIGITS 64
#define BLOB_PREFIX "sha256-"
#define RETRY_NS (60 * SECOND)

/* The weights of one version of a model. Its digest is of the manifest, which no runner names. */
struct blob {
	char digest[DIGEST_DIGITS + 1];
	char file[sizeof(BLOB_PREFIX) + DIGEST_DIGITS]; /* empty while it is not known */
	int64_t seen_ns, retry_ns;
};

struct ollama_state {
	struct poll_state poll;
	int64_t paused_until_ns; /* after /api/show has hung */
	size_t blob_count;
	struct blob blobs[MODELS_MAX];
};

enum { PS, SERVER_VERSION, SHOW };

static const struct endpoint endpoints[] = {
	[PS] = { "/api/ps" },
	[SERVER_VERSION] = { "/api/version" },
	[SHOW] = { "/api/show", .post = true },
	{ NULL },
};

static struct reading expiry(const json_t *entry)
{
	struct reading at = field_time(entry, "expires_at");

	return exceeds(at, known(time(NULL) + FOR_EVER_SECONDS)) ? INAPPLICABLE : at;
}

static const char *name_of(const json_t *entry)
{
	return field_text(entry, "name") ?: field_text(entry, "model");
}

static bool is_digest(const char *text)
{
	return text && strspn(text, "0123456789abcdef") == DIGEST_DIGITS && !text[DIGEST_DIGITS];
}

/* Lemonade, LocalAI, FastFlowLM and KoboldCpp answer as Ollama does, with figures that they make up. */
static bool is_imitation(const json_t *entry)
{
	return !is_digest(field_text(entry, "digest")) ||
	       field_is(json_object_get(entry, "details"), "family", "koboldcpp");
}

static enum reason read_entry(struct client *client, const json_t *entry, struct server_reply *reply)
{
	struct ollama_state *state = client->run->state;
	const json_t *details = json_object_get(entry, "details");
	struct loaded_model model = {
		.name = name_of(entry),
		.family = field_text(details, "family"),
		.quantization = field_text(details, "quantization_level"),
		.size = field_count(entry, "size"),
		.gpu_size = field_count(entry, "size_vram"),
		.context_tokens = field_context(entry, "context_length"),
		.expires_at = expiry(entry),
	};

	/* An empty list proves nothing, so the latest verdict stands. */
	if (model.name)
		state->poll.imitation = is_imitation(entry);
	return add_model(client, reply,
			 is_imitation(entry) ? (struct loaded_model){ .name = model.name } : model);
}

/* Ollama passes a question about a cloud model on to the internet. */
static bool is_cloud(const json_t *entry)
{
	const char *tag = strrchr(name_of(entry), ':') ?: ":";

	return field_text(entry, "remote_host") || field_text(entry, "remote_model") ||
	       strcasecmp((strrchr(tag, '-') ?: tag) + 1, "cloud") == 0;
}

/* When the table is full, a new digest takes the place of the one that was unloaded first. */
static struct blob *blob_of(struct ollama_state *state, const char *digest)
{
	struct blob *place = state->blobs;

	for (struct blob *blob = state->blobs; blob < state->blobs + state->blob_count; blob++) {
		if (equal(blob->digest, digest))
			return blob;
		if (blob->seen_ns < place->seen_ns)
			place = blob;
	}
	if (state->blob_count < COUNT(state->blobs))
		place = &state->blobs[state->blob_count++];
	*place = (struct blob){ 0 };
	COPY(place->digest, digest);
	return place;
}

/* The first FROM line is the weights'; a later one is a projector's. An MLX model has a name there. */
static void read_modelfile(struct arena *arena, const char *modelfile, struct blob *blob)
{
	const char *from = line_after(modelfile, "FROM ") ?: "";
	const char *file = base_name(arena_printf(arena, "%.*s", (int)strcspn(from, "\r\n"), from));

	if (is_digest(after(file, BLOB_PREFIX)))
		COPY(blob->file, file);
}

static void ask_for_file(struct client *client, const char *name, struct blob *blob)
{
	struct ollama_state *state = client->run->state;
	CLEANUP(reply_free) json_t *body = json_pack("{ss}", "model", name);
	CLEANUP(reply_free) json_t *json = client_ask(client, SHOW, &(struct question){ body, blob->digest });

	read_modelfile(client->run->arena, field_text(json, "modelfile") ?: "", blob);
	blob->retry_ns = now_ns() + RETRY_NS;
	/* Else each model in turn would slow a scrape. This one waits longer, so that the others get a turn.
	 */
	if (client->reason == REASON_TIMEOUT) {
		state->paused_until_ns = blob->retry_ns;
		blob->retry_ns += 4 * RETRY_NS;
	}
}

/* Empty if it is not known. */
static const char *file_of(struct client *client, const json_t *entry)
{
	struct ollama_state *state = client->run->state;
	const char *digest = field_text(entry, "digest");

	if (is_imitation(entry) || is_cloud(entry))
		return "";

	struct blob *blob = blob_of(state, digest);
	int64_t now = now_ns();

	blob->seen_ns = now;
	if (!blob->file[0] && now >= blob->retry_ns && now >= state->paused_until_ns &&
	    now < client->halftime_ns)
		ask_for_file(client, name_of(entry), blob);
	return arena_string(client->run->arena, blob->file);
}

static void add_files(struct client *client, const json_t *json, struct server_reply *reply)
{
	const json_t *entries = json_object_get(json, "models");

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		struct loaded_model *model = find_model(client, reply, name_of(entry));
		const char *file = file_of(client, entry);

		/* Entries that were merged under one name have a file only if it is the same. */
		if (model)
			model->file = !model->file || equal(model->file, file) ? file : "";
	}
	FOR_EACH (model, reply->models)
		if (model->file && !model->file[0])
			model->file = NULL;
}

enum reason ollama_list_installed(struct run *run, struct installed_models *models)
{
	/* A table of its own, so that no scrape can ask for it. */
	static const struct endpoint tags[] = { { "/api/tags" }, { NULL } };
	CLEANUP(connection_close) struct connection connection = { 0 };
	struct client client = { .run = run, .endpoints = tags, .connection = &connection };
	CLEANUP(reply_free) json_t *json = client_ask(&client, 0, NULL);
	const json_t *entries = json_object_get(json, "models");

	if (!json_is_array(entries))
		return json ? REASON_BAD_RESPONSE : client.reason;
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (!name_of(entry))
			return REASON_BAD_RESPONSE;
		*PUSH(run->arena, *models) =
			(struct installed_model){ clean_name(run->arena, name_of(entry)),
						  field_count(entry, "size"), is_cloud(entry) };
	}
	return REASON_NONE;
}

static const struct adapter ollama = {
	.endpoints = endpoints,
	.models_endpoint = PS,
	.models_key = "models",
	.read_entry = read_entry,
	.add_details = add_files,
	.version_endpoint = SERVER_VERSION,
	.version_key = "version",
};

SERVER_COLLECTOR(ollama_collector, "ollama", "Ollama servers", ollama, struct ollama_state);

#include "exporter/config.h"

#include "adapters/adapters.h"
#include "adapters/http.h"
#include "collectors/base/text.h"
#include "exporter/yaml.h"

#include <curl/curl.h>
#include <errno.h>
#include <strings.h>

#define CA_FILE_MAX_BYTES MIB

static int parse_kind(struct arena *arena, const char *text, const char **kind, struct failure *failure)
{
	const char *kinds = "";

	for (size_t i = 0; adapters[i]; i++) {
		if (strcasecmp(adapters[i]->name, text) == 0) {
			*kind = adapters[i]->name;
			return 0;
		}
		kinds = and_name(arena, kinds, adapters[i]->name);
	}
	return refuse(failure, "unknown server kind '%.80s' (known: %s)", text, kinds);
}

static void url_free(CURLU **url)
{
	curl_url_cleanup(*url);
}

/* NULL if the URL has no such part. */
static const char *url_part(struct arena *arena, CURLU *url, CURLUPart part)
{
	char *text = NULL;
	const char *copy = curl_url_get(url, part, &text, 0) == CURLUE_OK ? arena_string(arena, text) : NULL;

	curl_free(text);
	return copy;
}

static int parse_url(struct arena *arena, const char *text, const char **out, struct failure *failure)
{
	CLEANUP(url_free) CURLU *url = curl_url();
	const char *whole = strstr(text, "://") ? text : arena_printf(arena, "http://%s", text);
	CURLUcode code = url ? curl_url_set(url, CURLUPART_URL, whole, CURLU_NON_SUPPORT_SCHEME)
			     : CURLUE_OUT_OF_MEMORY;

	/* What may be a secret is kept out of the log. */
	if (strpbrk(text, "?#"))
		return refuse(failure, "a server's URL may not have a query or fragment");
	if (code ? strchr(text, '@') != NULL
		 : url_part(arena, url, CURLUPART_USER) || url_part(arena, url, CURLUPART_PASSWORD))
		return refuse(failure, "a server's URL may not hold credentials; use token_file");
	if (code)
		return refuse(failure, "bad URL '%.200s': %s", text, curl_url_strerror(code));

	const char *clean = url_part(arena, url, CURLUPART_URL) ?: "";
	size_t length = strlen(clean);

	if (!after(clean, "http://") && !after(clean, "https://"))
		return refuse(failure, "bad URL '%.200s': only http and https are supported", text);
	/* libcurl takes the first folder of http:///path for a host, and the scheme of http:/host for one. */
	if (strstr(whole, "://")[3] == '/' || (whole != text && strstr(text, ":/")))
		return refuse(failure, "bad URL '%.200s': expected http://HOST:PORT", text);
	while (clean[length - 1] == '/')
		length--;
	*out = arena_copy(arena, clean, length);
	return 0;
}

static bool name_taken(const struct config *config, const char *name)
{
	FOR_EACH (server, config->servers)
		if (server->name && equal(server->name, name))
			return true;
	return false;
}

static int append_server(struct config *config, struct server_config server, struct failure *failure)
{
	if (config->servers.count == SERVERS_MAX)
		return refuse(failure, "more than %d servers", SERVERS_MAX);
	if (server.name && name_taken(config, server.name))
		return refuse(failure, "duplicate server name '%s'", server.name);
	*PUSH(&config->arena, config->servers) = server;
	return 0;
}

/* Gives a line to the failure of a check that flags share. */
static int placed(struct document *document, const struct node *node, int error)
{
	return error ? refuse_at(document, node->line, "%s", document->failure->text) : 0;
}

static int read_kind(struct document *document, const struct node *node, void *kind)
{
	return node_expect(document, node, NODE_TEXT)
		       ?: placed(document, node,
				 parse_kind(document->arena, node->text, kind, document->failure));
}

static int read_url(struct document *document, const struct node *node, void *url)
{
	return node_text(document, node, url)
		       ?: placed(document, node,
				 parse_url(document->arena, node->text, url, document->failure));
}

/* A name becomes a label. */
static int read_name(struct document *document, const struct node *node, void *name)
{
	int error = node_text(document, node, name);

	if (!error)
		*(const char **)name = clean_name(document->arena, node->text);
	return error;
}

static int read_ca_file(struct document *document, const struct node *node, void *path)
{
	CLEANUP(buffer_free) struct buffer contents = { 0 };

	if (node_file(document, node, path) < 0)
		return -EINVAL;
	if (read_path(*(const char **)path, CA_FILE_MAX_BYTES, &contents) < 0 ||
	    !strstr(buffer_text(&contents), "CERTIFICATE-----"))
		return refuse_at(document, node->line,
				 "%s: %s is not a PEM file of certificates of at most 1 MiB", node->key,
				 *(const char **)path);
	return 0;
}

/* A token that cannot be sent would show only as a refusal by the server. No failure quotes it. */
static int read_token_file(struct document *document, const struct node *node, void *member)
{
	CLEANUP(buffer_free) struct buffer token = { 0 };
	const char **path = member;

	if (node_file(document, node, path) < 0)
		return -EINVAL;
	if (!http_read_token(*path, &token))
		return refuse_at(document, node->line,
				 "%s: %s must hold the token alone: one word of ASCII, saved as UTF-8, in at "
				 "most 8 KiB",
				 node->key, *path);
	return 0;
}

static const struct key server_keys[] = {
	{ "name", read_name, offsetof(struct server_config, name) },
	{ "kind", read_kind, offsetof(struct server_config, kind), .required = true },
	{ "url", read_url, offsetof(struct server_config, url), .required = true },
	{ "igpu", node_choice, offsetof(struct server_config, igpu) },
	{ "token_file", read_token_file, offsetof(struct server_config, token_file) },
	{ "ca_file", read_ca_file, offsetof(struct server_config, ca_file) },
	{ "workload", read_name, offsetof(struct server_config, workload) },
	{ NULL },
};

static int read_servers(struct document *document, const struct node *node, void *config)
{
	if (node_expect(document, node, NODE_LIST) < 0)
		return -EINVAL;
	FOR_EACH (item, node->items) {
		struct server_config server = { 0 };

		if (node_map(document, item, server_keys, &server) < 0 ||
		    placed(document, item, append_server(config, server, document->failure)) < 0)
			return -EINVAL;
	}
	return 0;
}

static int read_size(struct document *document, const struct node *node, void *size)
{
	return node_expect(document, node, NODE_TEXT)
		       ?: placed(document, node,
				 parse_size_of(node->key, node->text, size, document->failure));
}

static int read_number(struct document *document, const struct node *node, void *member)
{
	struct reading *number = member;

	if (node_expect(document, node, NODE_TEXT) < 0)
		return -EINVAL;
	*number = parse_count(node->text, "");
	return is_known(*number)
		       ? 0
		       : refuse_at(document, node->line, "%s: expected a whole number, found '%.80s'",
				   node->key, node->text);
}

/* A lone pattern needs no brackets. */
static int read_patterns(struct document *document, const struct node *node, void *member)
{
	struct tenant_config *tenant = member;

	if (node->type != NODE_LIST)
		return node_text(document, node, PUSH(document->arena, tenant->patterns));
	FOR_EACH (item, node->items)
		if (node_text(document, item, PUSH(document->arena, tenant->patterns)) < 0)
			return -EINVAL;
	return 0;
}

static const struct key tenant_keys[] = {
	{ "name", read_name, offsetof(struct tenant_config, name), .required = true },
	{ "workloads", read_patterns, .required = true },
	{ "quota", read_size, offsetof(struct tenant_config, quota) },
	{ NULL },
};

static int read_tenants(struct document *document, const struct node *node, void *member)
{
	struct policy *policy = member;

	if (node_expect(document, node, NODE_LIST) < 0)
		return -EINVAL;
	FOR_EACH (item, node->items) {
		struct tenant_config tenant = { .name = "" };

		if (node_map(document, item, tenant_keys, &tenant) < 0)
			return -EINVAL;
		if (policy->tenants.count == TENANTS_MAX)
			return refuse_at(document, item->line, "more than %d tenants", TENANTS_MAX);
		FOR_EACH (other, policy->tenants)
			if (equal(other->name, tenant.name))
				return refuse_at(document, item->line, "duplicate tenant name '%s'",
						 tenant.name);
		*PUSH(document->arena, policy->tenants) = tenant;
	}
	return 0;
}

static const struct key config_keys[] = {
	{ "servers", read_servers },
	{ "tenants", read_tenants, offsetof(struct config, policy) },
	{ "max_sharers", read_number, offsetof(struct config, policy.max_sharers) },
	{ NULL },
};

int config_load(struct config *config, const char *path, struct failure *failure)
{
	struct document document = { .path = path, .arena = &config->arena, .failure = failure };

	return document_load(&document) ?: node_map(&document, &document.root, config_keys, config);
}

int config_add_server(struct config *config, const char *kind_and_url, struct failure *failure)
{
	struct arena *arena = &config->arena;
	struct server_config server = { 0 };
	size_t length = strcspn(kind_and_url, "=:/");

	if (kind_and_url[length] != '=' || !kind_and_url[length + 1])
		return refuse(failure, "expected KIND=URL, such as ollama=http://127.0.0.1:11434");
	if (parse_kind(arena, arena_copy(arena, kind_and_url, length), &server.kind, failure) < 0 ||
	    parse_url(arena, kind_and_url + length + 1, &server.url, failure) < 0)
		return -EINVAL;
	return append_server(config, server, failure);
}

void config_name_servers(struct config *config)
{
	FOR_EACH (server, config->servers) {
		const char *name = server->kind;

		if (server->name)
			continue;
		for (int number = 2; number <= SERVERS_MAX && name_taken(config, name); number++)
			name = arena_printf(&config->arena, "%s-%d", server->kind, number);
		server->name = name;
	}
}

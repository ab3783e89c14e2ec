#include "exporter/http/web_config.h"

#include "collectors/base/files.h"
#include "collectors/base/text.h"
#include "exporter/yaml.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define PEM_MAX_BYTES MIB
#define HEADER_MAX_BYTES 2048

struct web_file {
	struct document document; /* first, so that a key's reader can get from it to the rest */
	struct watch *watch;
};

static int check_file(const char *path, struct watch *watch, struct failure *failure)
{
	struct stat status;

	watch_add(watch, path);
	if (stat(path, &status) == 0 && eaccess(path, R_OK) == 0)
		return S_ISREG(status.st_mode) ? 0 : refuse(failure, "%s is not a plain file", path);
	if (errno != EACCES)
		return refuse(failure, "cannot read %s: %s", path, strerror(errno));

	struct passwd entry, *user = NULL;
	char space[1024];

	getpwuid_r(geteuid(), &entry, space, sizeof(space), &user);
	return refuse(
		failure,
		"%s cannot be read by user %u (%s), who does the serving; change the owner or mode of the "
		"file or its folders, or give --user",
		path, geteuid(), user ? user->pw_name : "no name");
}

/* GnuTLS may pass over a last block that is cut short. */
static bool is_whole_pem(const char *text)
{
	const char *last = NULL;

	for (const char *at = text; (at = strstr(at, "-----BEGIN ")); at++)
		last = at;
	return last && strstr(last, "-----END ");
}

static int keep_pem(struct document *document, const struct node *node, struct pem *pem, struct pem found)
{
	if (pem->text)
		return refuse_at(document, node->line, "%s: give it inline or as a file, not both",
				 node->key);
	if (!is_whole_pem(found.text))
		return refuse_at(document, node->line, "%s is not PEM, or is cut short", found.origin);
	*pem = found;
	return 0;
}

static int read_pem(struct document *document, const struct node *node, void *pem)
{
	struct pem found = { "", node->key };

	return node_text(document, node, &found.text) ?: keep_pem(document, node, pem, found);
}

static int read_pem_file(struct document *document, const struct node *node, void *pem)
{
	CLEANUP(buffer_free) struct buffer contents = { 0 };
	const char *path = "";

	if (node_path(document, node, &path) < 0)
		return -EINVAL;
	if (strstr(path, "-----BEGIN ")) /* a key must not reach the log */
		return refuse_at(document, node->line, "%s: expected a path, found PEM text", node->key);
	if (check_file(path, ((struct web_file *)document)->watch, document->failure) < 0)
		return refuse_at(document, node->line, "%s: %s", node->key, document->failure->text);

	int error = read_path(path, PEM_MAX_BYTES, &contents);

	if (error)
		return refuse_at(document, node->line, "%s: cannot read %s: %s", node->key, path,
				 error == -EFBIG ? "the limit is 1 MiB" : strerror(-error));
	return keep_pem(document, node, pem,
			(struct pem){ arena_string(document->arena, skip_bom(buffer_text(&contents))),
				      arena_printf(document->arena, "%s %s", node->key, path) });
}

/* The index of the value in `names`, or a failure. */
static int choose(struct document *document, const struct node *node, const char *const *names)
{
	const char *supported = "";

	if (node_expect(document, node, NODE_TEXT) < 0)
		return -EINVAL;

	int index = name_index(names, node->text);

	if (index >= 0)
		return index;
	for (; *names; names++)
		supported = and_name(document->arena, supported, *names);
	return refuse_at(document, node->line, "%s%s'%.80s' is not supported (supported: %s)",
			 node->key ?: "", node->key ? ": " : "", node->text, supported);
}

static int read_client_auth(struct document *document, const struct node *node, void *member)
{
	/* In the order of the enum. The last is the toolkit's older name for the third. */
	static const char *const names[] = { "NoClientCert",
					     "RequestClientCert",
					     "RequireAnyClientCert",
					     "VerifyClientCertIfGiven",
					     "RequireAndVerifyClientCert",
					     "RequireClientCert",
					     NULL };
	int index = node->type == NODE_TEXT && !*node->text ? AUTH_NONE : choose(document, node, names);

	if (index < 0)
		return index;
	*(enum client_auth *)member = index > AUTH_REQUIRE_VERIFIED ? AUTH_REQUIRE_ANY : index;
	return 0;
}

static const char *const versions[] = { "TLS12", "TLS13", NULL };

static int read_min_version(struct document *document, const struct node *node, void *without_tls12)
{
	int index = choose(document, node, versions);

	*(bool *)without_tls12 = index == 1;
	return index < 0 ? index : 0;
}

static int read_max_version(struct document *document, const struct node *node, void *without_tls13)
{
	int index = choose(document, node, versions);

	*(bool *)without_tls13 = index == 0;
	return index < 0 ? index : 0;
}

static int read_names(struct document *document, const struct node *node, const char *const *names,
		      texts *list)
{
	if (node_expect(document, node, NODE_LIST) < 0)
		return -EINVAL;
	FOR_EACH (item, node->items) {
		int index = choose(document, item, names);

		if (index < 0)
			return index;
		*PUSH(document->arena, *list) = names[index];
	}
	return 0;
}

static int read_suites(struct document *document, const struct node *node, void *list)
{
	return read_names(document, node, tls_suite_names, list);
}

static int read_curves(struct document *document, const struct node *node, void *list)
{
	return read_names(document, node, tls_curve_names, list);
}

static int read_sans(struct document *document, const struct node *node, void *member)
{
	texts *sans = member;

	if (node_expect(document, node, NODE_LIST) < 0)
		return -EINVAL;
	FOR_EACH (item, node->items)
		if (node_text(document, item, PUSH(document->arena, *sans)) < 0)
			return -EINVAL;
	return sans->count ? 0
			   : refuse_at(document, node->line, "%s is empty, so it allows nobody", node->key);
}

static int read_is_false(struct document *document, const struct node *node, void *member)
{
	enum choice choice = CHOICE_YES;
	int error = node_choice(document, node, &choice);

	*(bool *)member = choice == CHOICE_NO;
	return error;
}

static const struct key tls_keys[] = {
	{ "cert", read_pem, offsetof(struct tls, cert) },
	{ "cert_file", read_pem_file, offsetof(struct tls, cert) },
	{ "key", read_pem, offsetof(struct tls, key) },
	{ "key_file", read_pem_file, offsetof(struct tls, key) },
	{ "client_ca", read_pem, offsetof(struct tls, client_ca) },
	{ "client_ca_file", read_pem_file, offsetof(struct tls, client_ca) },
	{ "client_auth_type", read_client_auth, offsetof(struct tls, client_auth) },
	{ "client_allowed_sans", read_sans, offsetof(struct tls, allowed_sans) },
	{ "min_version", read_min_version, offsetof(struct tls, without_tls12) },
	{ "max_version", read_max_version, offsetof(struct tls, without_tls13) },
	{ "cipher_suites", read_suites, offsetof(struct tls, suites) },
	{ "curve_preferences", read_curves, offsetof(struct tls, curves) },
	{ "prefer_server_cipher_suites", read_is_false, offsetof(struct tls, client_chooses) },
	{ NULL },
};

static const char *contradiction(const struct tls *tls)
{
	if (!tls->cert.text)
		return "cert_file or cert is missing";
	if (!tls->key.text)
		return "key_file or key is missing";
	if (tls->without_tls12 && tls->without_tls13)
		return "min_version is above max_version";
	if (tls->client_auth >= AUTH_VERIFY_IF_GIVEN && !tls->client_ca.text)
		return "this client_auth_type needs client_ca_file or client_ca";
	if (tls->client_auth < AUTH_VERIFY_IF_GIVEN && tls->client_ca.text)
		return "the client CA would not be checked; set client_auth_type: RequireAndVerifyClientCert";
	if (tls->allowed_sans.count && tls->client_auth != AUTH_REQUIRE_VERIFIED)
		return "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert";
	return NULL;
}

static int read_tls(struct document *document, const struct node *node, void *tls)
{
	if (node_map(document, node, tls_keys, tls) < 0)
		return -EINVAL;
	if (!node->items.count)
		return 0;

	const char *problem = contradiction(tls);

	if (!problem && tls_prepare(tls, document->arena, document->failure) < 0)
		problem = document->failure->text;
	return problem ? refuse_at(document, node->line, "%s: %s", node->key, problem) : 0;
}

static int read_header(struct document *document, const struct node *node, void *member)
{
	struct headers *headers = member;
	struct header header = { node->key, "" };

	if (node_text(document, node, &header.value) < 0)
		return -EINVAL;
	for (const char *at = header.value; *at; at++)
		if (*at < ' ' || *at > '~' || at - header.value == HEADER_MAX_BYTES)
			return refuse_at(document, node->line,
					 "%s: expected one line of ASCII, of %d bytes at most", node->key,
					 HEADER_MAX_BYTES);
	*PUSH(document->arena, headers->list) = header;
	return 0;
}

static int read_frame_options(struct document *document, const struct node *node, void *headers)
{
	static const char *const values[] = { "deny", "sameorigin", NULL };

	return choose(document, node, values) < 0 ? -EINVAL : read_header(document, node, headers);
}

/* Every reply has it anyway. */
static int read_type_options(struct document *document, const struct node *node, void *headers)
{
	static const char *const values[] = { "nosniff", NULL };

	return choose(document, node, values);
}

static int read_headers(struct document *document, const struct node *node, void *headers)
{
	static const struct key keys[] = {
		{ "Content-Security-Policy", read_header },
		{ "Strict-Transport-Security", read_header },
		{ "X-Content-Type-Options", read_type_options },
		{ "X-Frame-Options", read_frame_options },
		{ "X-XSS-Protection", read_header },
		{ NULL },
	};

	return node_map(document, node, keys, headers);
}

/* It only permits HTTP/2, and every client falls back to HTTP/1.1. */
static int read_http2(struct document *document, const struct node *node, void *unused)
{
	enum choice choice;

	return node_choice(document, node, &choice);
}

static int read_http(struct document *document, const struct node *node, void *headers)
{
	static const struct key keys[] = { { "http2", read_http2 }, { "headers", read_headers }, { NULL } };

	return node_map(document, node, keys, headers);
}

/* No failure quotes a value, which may be a password put there by mistake. */
static int read_users(struct document *document, const struct node *node, void *member)
{
	struct accounts *accounts = member;

	if (node->type != NODE_MAP)
		return refuse_at(document, node->line, "%s: expected lines of NAME: HASH", node->key);
	FOR_EACH (item, node->items) {
		if (strchr(item->key, ':'))
			return refuse_at(document, item->line,
					 "a user's name cannot hold a colon; write NAME: HASH");
		if (item->type != NODE_TEXT || !is_bcrypt_hash(item->text))
			return refuse_at(
				document, item->line,
				"user '%.80s' needs a bcrypt hash of cost %d to %d, as from htpasswd -nBC 10",
				item->key, BCRYPT_MIN_COST, BCRYPT_MAX_COST);
		*PUSH(document->arena, accounts->list) = (struct account){ item->key, item->text };
	}
	return 0;
}

static int read_rate_limit(struct document *document, const struct node *node, void *unused)
{
	return refuse_at(document, node->line, "%s is not supported; remove it, or limit requests in a proxy",
			 node->key);
}

static const struct key top_keys[] = {
	{ "tls_server_config", read_tls, offsetof(struct web_config, tls) },
	{ "http_server_config", read_http, offsetof(struct web_config, headers) },
	{ "basic_auth_users", read_users, offsetof(struct web_config, accounts) },
	{ "rate_limit", read_rate_limit },
	{ NULL },
};

struct web_config *web_config_read(const char *path, struct watch *watch, struct failure *failure)
{
	struct web_config *config = web_config_hold(calloc(1, sizeof(*config)));

	if (!config) {
		refuse(failure, "%s: %s", path, strerror(ENOMEM));
		return NULL;
	}

	struct web_file file = { { path, &config->arena, failure }, watch };
	int error = check_file(path, watch, failure) || document_load(&file.document) ||
		    node_map(&file.document, &file.document.root, top_keys, config);

	if (config->arena.failed)
		error = refuse(failure, "%s: %s", path, strerror(ENOMEM));
	if (!error)
		return config;
	web_config_release(config);
	return NULL;
}

struct web_config *web_config_hold(struct web_config *config)
{
	if (config)
		config->holders++;
	return config;
}

void web_config_release(struct web_config *config)
{
	if (!config || --config->holders)
		return;
	tls_free(&config->tls);
	arena_free(&config->arena);
	free(config);
}

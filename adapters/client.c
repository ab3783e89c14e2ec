#include "adapters/client.h"

#include "adapters/http.h"
#include "adapters/saved_reply.h"
#include "collectors/base/clock.h"
#include "collectors/base/log.h"
#include "collectors/base/text.h"

#include <errno.h>
#include <stdlib.h>

#define TEXT_MAX_BYTES (16 * MIB)
#define MARGIN_MS 50 /* lets a timeout be handed in before the scrape stops waiting */

static void conclude(struct client *client, bool up, enum reason reason)
{
	client->up = up;
	client->reason = reason;
}

/* What a server's answer was parsed to, or NULL. */
static json_t *answered(struct client *client, json_t *reply)
{
	conclude(client, true, reply ? REASON_NONE : REASON_BAD_RESPONSE);
	return reply;
}

static json_t *ask_replay(struct client *client, const struct endpoint *endpoint, const char *key)
{
	struct text text = read_file(client->run->files, ROOT_REPLIES | FILE_LARGE | FILE_BINARY, "%s",
				     saved_reply_path(client, endpoint->path, key));

	if (text.error)
		saved_reply_fail(client, text.error);
	return text.error ? NULL : answered(client, reply_parse(text.data, text.size));
}

static size_t receive(char *data, size_t size, size_t count, void *received)
{
	return http_keep(received, data, size * count, REPLY_MAX_BYTES);
}

static size_t receive_text(char *data, size_t size, size_t count, void *received)
{
	return http_keep(received, data, size * count, TEXT_MAX_BYTES);
}

json_t *pick_lines(const char *text, const char *start)
{
	json_t *lines = json_array();

	for (size_t length; *text && lines; text += length + (text[length] == '\n')) {
		length = strcspn(text, "\n");
		if (after(text, start) && (json_array_size(lines) == REPLY_MAX_VALUES ||
					   json_array_append_new(lines, json_stringn(text, length)) < 0)) {
			json_decref(lines);
			lines = NULL;
		}
	}
	return lines;
}

static bool connection_open(struct connection *connection, const char *ca_file)
{
	if (connection->curl)
		return true;
	connection->curl = http_new(receive);
	connection->post_headers = curl_slist_append(NULL, "Content-Type: application/json");
	if (connection->curl && connection->post_headers && http_trust(connection->curl, ca_file))
		return true;
	connection_close(connection);
	return false;
}

void connection_close(struct connection *connection)
{
	curl_easy_cleanup(connection->curl);
	curl_slist_free_all(connection->post_headers);
	*connection = (struct connection){ 0 };
}

/* Read for each request, so that a token can be replaced. While the file is unusable, the last good token
 * stands. */
static void load_token(CURL *curl, const char *path)
{
	CLEANUP(buffer_free) struct buffer token = { 0 };

	if (path && http_read_token(path, &token))
		http_use_token(curl, &token);
}

/* The reason is only `unreachable`, which does not tell what to mend. */
static void note_trust(struct connection *connection, const char *server, CURLcode code)
{
	if (code == CURLE_OK)
		connection->distrusted = false;
	if (connection->distrusted ||
	    (code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE))
		return;
	connection->distrusted = true;
	log_warn("server %s: its certificate cannot be verified (a private CA needs ca_file): %s", server,
		 *connection->error ? connection->error : curl_easy_strerror(code));
}

static CURLcode set_method(const struct connection *connection, const struct endpoint *endpoint,
			   const json_t *body)
{
	CURL *curl = connection->curl;

	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, endpoint->post ? connection->post_headers : NULL);
	if (!endpoint->post)
		return curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);

	char *text = json_dumps(body, JSON_COMPACT);
	CURLcode code = text ? curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, text) : CURLE_OUT_OF_MEMORY;

	free(text);
	return code;
}

static CURLcode transfer(struct client *client, const struct endpoint *endpoint, const json_t *body,
			 struct buffer *received, long *status)
{
	struct run *run = client->run;

	if (!connection_open(client->connection, run->server->ca_file))
		return CURLE_OUT_OF_MEMORY;

	CURL *curl = client->connection->curl;

	load_token(curl, run->server->token_file);

	long left_ms = ms_until(run->deadline_ns);
	long timeout_ms = left_ms > 2L * MARGIN_MS ? left_ms - MARGIN_MS : left_ms / 2;

	if (timeout_ms == 0) /* which libcurl takes for no limit */
		return CURLE_OPERATION_TIMEDOUT;
	if (set_method(client->connection, endpoint, body) ||
	    curl_easy_setopt(curl, CURLOPT_URL,
			     arena_printf(run->arena, "%s%s", run->server->url, endpoint->path)) ||
	    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->connection->error) ||
	    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms) ||
	    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, endpoint->lines ? receive_text : receive) ||
	    curl_easy_setopt(curl, CURLOPT_WRITEDATA, received))
		return CURLE_OUT_OF_MEMORY;

	CURLcode code = curl_easy_perform(curl);

	note_trust(client->connection, run->server->name, code);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
	return code;
}

static json_t *ask_network(struct client *client, const struct endpoint *endpoint, const json_t *body)
{
	CLEANUP(buffer_free) struct buffer received = { 0 };
	long status = 0;
	CURLcode code = transfer(client, endpoint, body, &received, &status);

	if (code == CURLE_OPERATION_TIMEDOUT)
		conclude(client, false, REASON_TIMEOUT);
	else if (status == 0)
		conclude(client, false, code == CURLE_OUT_OF_MEMORY ? REASON_INCOMPLETE : REASON_UNREACHABLE);
	else if (status == 401 || status == 403)
		conclude(client, true, REASON_DENIED);
	else if (status == 503 && endpoint->loading && strstr(buffer_text(&received), endpoint->loading))
		conclude(client, true, REASON_INCOMPLETE);
	else if (status != 200 || code != CURLE_OK)
		conclude(client, status < 500,
			 REASON_BAD_RESPONSE); /* a proxy says 502 for a server that is down */
	else if (endpoint->lines)
		return answered(client, pick_lines(buffer_text(&received), endpoint->lines));
	else
		return answered(client, reply_parse(buffer_text(&received), received.size));
	return NULL;
}

json_t *client_ask(struct client *client, size_t endpoint, const struct question *question)
{
	for (size_t i = 0; i <= endpoint; i++) {
		if (!client->endpoints[i].path) {
			client->reason = REASON_UNSUPPORTED;
			return NULL;
		}
	}
	if (client->run->options->roots.path[ROOT_REPLIES])
		return ask_replay(client, &client->endpoints[endpoint], question ? question->key : "");

	json_t *reply = ask_network(client, &client->endpoints[endpoint], question ? question->body : NULL);

	saved_reply_note(client, client->endpoints[endpoint].path, question ? question->key : "", reply);
	return reply;
}

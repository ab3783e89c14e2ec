#include "exporter/contention/request.h"

#include "adapters/http.h"
#include "collectors/base/clock.h"
#include "collectors/base/text.h"

#include <stdlib.h>

#define REFUSAL_MAX_BYTES (64 * KIB)

static long http_status(const struct request *request)
{
	long status = 0;

	curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
	struct request *request = context;

	if (http_status(request) != 200)
		return http_keep(&request->refusal, data, size * count, REFUSAL_MAX_BYTES);
	stream_feed(&request->stream, data, size * count, now_ns());
	return request->stream.fault ? 0 : size * count;
}

CURLM *requests_new(void)
{
	CURL *curl = http_new(receive); /* which starts the library */
	CURLM *multi = curl ? curl_multi_init() : NULL;

	curl_easy_cleanup(curl);
	return multi;
}

int request_refuse(const struct request *request, struct failure *failure, const char *what)
{
	return refuse(failure, "%s, model %s: %s", request->contender->server->name,
		      request->contender->model, what);
}

static bool set_up(struct request *request)
{
	const struct server_config *server = request->contender->server;
	CLEANUP(buffer_free) struct buffer url = { 0 };
	CURL *curl = request->curl = http_new(receive);
	char *body = prompt_body(request->contender, request->tokens);

	request->headers = curl_slist_append(NULL, "Content-Type: application/json");
	buffer_printf(&url, "%s%s", server->url, prompt_path(request->stream.dialect));

	bool ready = curl && body && request->headers && !url.failed && http_trust(curl, server->ca_file) &&
		     !curl_easy_setopt(curl, CURLOPT_URL, buffer_text(&url)) &&
		     !curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers) &&
		     !curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, body) &&
		     !curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ns / MILLISECOND)) &&
		     /* Every request pays for a connection, so that their times compare. */
		     !curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L) &&
		     !curl_easy_setopt(curl, CURLOPT_WRITEDATA, request) &&
		     !curl_easy_setopt(curl, CURLOPT_PRIVATE, request);

	free(body);
	return ready && (!server->token_file || http_use_token(curl, &request->token));
}

int request_start(struct request *request, int64_t tokens, struct failure *failure)
{
	const char *token_file = request->contender->server->token_file;

	request_close(request);
	if (token_file && !http_read_token(token_file, &request->token))
		return request_refuse(request, failure, "its token_file cannot be read, or is not one token");
	request->stream = (struct stream){ .dialect = dialect_of(request->contender->server) };
	request->tokens = tokens;
	request->closed = false;
	request->code = CURLE_OK;
	if (!set_up(request) || curl_multi_add_handle(request->multi, request->curl))
		return request_refuse(request, failure, "cannot set up a request");
	request->sent_ns = now_ns();
	return 0;
}

int requests_advance(CURLM *multi, struct failure *failure)
{
	int count;
	CURLMcode code = curl_multi_perform(multi, &count);

	for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
		struct request *request = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, (char **)&request);
		request->closed = true;
		request->code = message->data.result;
	}
	return code ? refuse(failure, "cannot make requests: %s", curl_multi_strerror(code)) : 0;
}

/* A server may quote the bearer token back. */
static const char *without_token(char *words, const char *token)
{
	size_t length = strlen(token);

	for (char *at = words; length && (at = strstr(at, token)); at += length)
		memset(at, '*', length);
	return words;
}

static int refuse_quoting(struct request *request, struct failure *failure, const char *what)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	char *words = buffer_text(&request->stream.said);

	if (*words)
		what = arena_printf(&arena, "%s: %s", what,
				    clean_name(&arena, without_token(words, buffer_text(&request->token))));
	return request_refuse(request, failure, what);
}

static int refuse_status(struct request *request, long status, struct failure *failure)
{
	const char *hint = status == 404 ? " (no such model, or another kind of server)" : "";

	if (status != 401 && status != 403)
		stream_take_refusal(&request->stream, buffer_text(&request->refusal), request->refusal.size);
	else if (request->contender->server->token_file)
		hint = " (it did not accept the token of its token_file)";
	else
		hint = " (if it wants a token, give it a token_file in the configuration)";
	refuse(failure, "HTTP status %ld%s", status, hint);
	return refuse_quoting(request, failure, failure->text);
}

static int judge(struct request *request, struct failure *failure)
{
	struct stream *stream = &request->stream;
	long status = http_status(request);

	if (status && status != 200)
		return refuse_status(request, status, failure);
	if (!stream->over && request->code == CURLE_OPERATION_TIMEDOUT)
		return request_refuse(request, failure, "its answer did not end within --timeout");
	if (!status) {
		refuse(failure, "no answer from %s: %s", request->contender->server->url,
		       curl_easy_strerror(request->code));
		return request_refuse(request, failure, failure->text);
	}
	if (!stream->over && !stream->complete && request->code)
		return request_refuse(request, failure, "its stream ended early: the connection broke");
	stream_end(stream, now_ns());
	if (stream->fault)
		return refuse_quoting(request, failure, stream->fault);
	return stream->pieces ? 0 : request_refuse(request, failure, "it generated no token");
}

int request_check(struct request *request, struct failure *failure)
{
	if (!request->curl)
		return 0;
	/* With room for servers that leave reasoning out of the limit. */
	if (request->stream.pieces > 4 * request->tokens + 4096)
		return request_refuse(request, failure, "it goes on far past the tokens that were asked for");
	if (!request->closed && !request->stream.over)
		return 0;

	int error = judge(request, failure);

	request_close(request);
	return error;
}

void request_close(struct request *request)
{
	if (request->curl)
		curl_multi_remove_handle(request->multi, request->curl);
	curl_easy_cleanup(request->curl);
	curl_slist_free_all(request->headers);
	request->curl = NULL;
	request->headers = NULL;
	stream_free(&request->stream);
	buffer_free(&request->refusal);
	buffer_free(&request->token);
}

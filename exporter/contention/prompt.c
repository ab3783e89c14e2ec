#include "exporter/contention/prompt.h"

#include "collectors/base/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/random.h>

#define TASK "Write a very long and detailed history of navigation at sea, one chapter for each century."

enum dialect dialect_of(const struct server_config *server)
{
	return equal(server->kind, "ollama") ? DIALECT_OLLAMA : DIALECT_OPENAI;
}

const char *prompt_path(enum dialect dialect)
{
	return dialect == DIALECT_OLLAMA ? "/api/chat" : "/v1/chat/completions";
}

static json_t *settings_for(const struct server_config *server, json_int_t tokens)
{
	if (dialect_of(server) == DIALECT_OLLAMA)
		return json_pack("{s:{s:I}}", "options", "num_predict", tokens);
	return json_pack("{s:I, s:{s:b}, s:o*}", "max_tokens", tokens, "stream_options", "include_usage",
			 true, "cache_prompt", equal(server->kind, "llama-server") ? json_false() : NULL);
}

char *prompt_body(const struct contender *contender, int64_t tokens)
{
	char prompt[sizeof(TASK) + 32];
	uint64_t prefix;

	/* A cache matches from the start of the prompt. */
	if (getrandom(&prefix, sizeof(prefix), 0) != sizeof(prefix))
		return NULL;
	snprintf(prompt, sizeof(prompt), "%016" PRIx64 "\n" TASK, prefix);

	json_t *body = json_pack("{s:s, s:b, s:[{s:s, s:s}]}", "model", contender->model, "stream", true,
				 "messages", "role", "user", "content", prompt);
	char *text = json_object_update_new(body, settings_for(contender->server, tokens)) == 0
			     ? json_dumps(body, JSON_COMPACT)
			     : NULL;

	json_decref(body);
	return text;
}

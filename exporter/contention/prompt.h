/* What a server is asked to generate, in its own dialect. */
#pragma once

#include "collectors/base/registry.h"
#include "exporter/contention/stream.h"

struct contender {
	const struct server_config *server;
	const char *model;
};

enum dialect dialect_of(const struct server_config *server);
const char *prompt_path(enum dialect dialect);

/* A request's body, for free(). No two prompts start alike. NULL on failure. */
char *prompt_body(const struct contender *contender, int64_t tokens);

/* The web configuration in force, which follows its files. */
#pragma once

#include "exporter/http/web_config.h"

struct web {
	const char *path;	   /* NULL if there is no file */
	struct web_config *config; /* the last good one; empty if there is no file */
	struct watch watch;
	struct failure complaint; /* empty unless the files are unusable now */
	int64_t retry_ns;
};

/* Logs why it failed. Call web_close() either way. */
int web_open(struct web *web, const char *path);
void web_close(struct web *web);

/* Reads the files again if they have changed, which may replace `config`. */
void web_refresh(struct web *web);

static inline bool web_has_tls(const struct web *web)
{
	return web->config->tls.credentials;
}

/* The configuration file, and the servers that the command line adds to it. */
#pragma once

#include "collectors/base/failure.h"
#include "collectors/base/registry.h"

#define SERVERS_MAX 64
#define TENANTS_MAX 200

struct config {
	struct arena arena; /* owns all of it */
	LIST(struct server_config) servers;
	struct policy policy;
};

int config_load(struct config *config, const char *path, struct failure *failure);

/* Appends the server of `--server KIND=URL`. */
int config_add_server(struct config *config, const char *kind_and_url, struct failure *failure);

/* Comes last, so that a name someone chose is never taken: the rest are KIND, KIND-2 and so on. */
void config_name_servers(struct config *config);

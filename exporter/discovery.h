/* Servers that nobody configured, as the sweep finds them and loses them. */
#pragma once

#include "collectors/base/text.h"
#include "exporter/settings.h"

#define DISCOVERY "discovery" /* its switch */
#define DISCOVERED_MAX 64
#define LINGER_NS (INT64_C(900) * 1000000000) /* well past the alert's five minutes */

struct discovered {
	struct server_config config; /* with no PID once it has gone */
	char name[32], url[72];
	char key[128]; /* changes with its process, so that nothing of the old one is remembered */
	char workload[NAME_MAX_BYTES]; /* tells a restart on another port */
	int64_t seen_ns;
};

struct discovery {
	struct discovered *at[DISCOVERED_MAX];
	size_t count;
};

void discovery_update(struct discovery *discovery, const struct settings *settings, const struct sweep *sweep,
		      int64_t now_ns);
void discovery_free(struct discovery *discovery);

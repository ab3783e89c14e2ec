/* One reading of --web.config.file, which is in the format of Prometheus's exporter-toolkit. */
#pragma once

#include "exporter/http/passwords.h"
#include "exporter/http/replies.h"
#include "exporter/http/tls.h"
#include "exporter/http/watch.h"

struct web_config {
	struct arena arena;
	size_t holders;
	struct tls tls; /* with no `credentials` for plain HTTP */
	struct accounts accounts;
	struct headers headers;
};

/* NULL on failure. Either way, `watch` gets every file that was tried. */
struct web_config *web_config_read(const char *path, struct watch *watch, struct failure *failure);

/* A connection holds the one that it was opened with. Both take NULL. */
struct web_config *web_config_hold(struct web_config *config);
void web_config_release(struct web_config *config);

#include "exporter/commands/commands.h"

const struct command commands[] = {
	{ "serve", "Serve metrics and a status page over HTTP (the default)", serve_command,
	  .keeps_running = true },
	{ "metrics", "Print one scrape in Prometheus's text format", metrics_command },
	{ "status", "Show what is in use, what is left and which limit binds", status_command },
	{ NULL },
};

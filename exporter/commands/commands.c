#include "exporter/commands/commands.h"

const struct command commands[] = {
	{ "serve", "Serve metrics and a status page over HTTP (the default)", serve_command,
	  .keeps_running = true },
	{ "metrics", "Print one scrape in Prometheus's text format", metrics_command },
	{ "status", "Show what is in use, what is left and which limit binds", status_command },
	{ "fit", "Tell whether a model of some size fits, and where", fit_command },
	{ "catalog", "List the models of a file or a server that this machine can hold", catalog_command,
	  .operand = "[FILE]" },
	{ "doctor", "Find what is wrong with the set-up, and how to mend it", doctor_command },
	{ "contention", "Measure what a second tenant costs the first; sends work and loads models",
	  contention_command },
	{ "capture", "Save what a scrape reads, for --replay on another machine", capture_command,
	  .operand = "DIR" },
	{ NULL },
};

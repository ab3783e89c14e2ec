#include "exporter/view/contention.h"
#include "collectors/base/text.h"
#include "exporter/commands/commands.h"
#include "exporter/commands/interrupt.h"
#include "exporter/commands/output.h"
#include "exporter/contention/experiment.h"
#include "exporter/contention/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PROGRESS_COLUMNS 48

static void show_progress(const char *text)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%-*s\r", PROGRESS_COLUMNS, text);
}

static void tell(const char *step, int64_t number, int64_t count)
{
	char text[PROGRESS_COLUMNS];

	snprintf(text, sizeof(text), "  %s, %" PRId64 " of %" PRId64, step, number, count);
	show_progress(text);
}

static int find_server(const struct config *config, const char *name, struct contender *contender,
		       struct failure *failure)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const char *names = "";

	if (!name)
		return 0;
	FOR_EACH (server, config->servers) {
		if (equal(server->name, name)) {
			contender->server = server;
			return 0;
		}
		names = and_name(&arena, names, server->name);
	}
	return refuse(failure, "no server is named '%s' (known: %s)", name, names);
}

/* The earliest that is not taken, if there is one. Flags, which end the list, displace the file's servers. */
static const struct server_config *next_server(const struct settings *settings,
					       const struct server_config *taken)
{
	size_t count = settings->config.servers.count, choices = settings->server_flags.count ?: count;
	const struct server_config *earliest = &settings->config.servers.at[count - choices];

	return taken && earliest == taken && choices > 1 ? earliest + 1 : earliest;
}

/* NULL if nothing is. Only servers that somebody named are in the configuration, never discovered ones. */
static const char *wrong_with(const struct settings *settings)
{
	size_t models = settings->contention.models.count;

	if (settings->replay)
		return "contention sends work to live servers, so it cannot go with --replay";
	if (!settings->config.servers.at)
		return "name the servers with --server=KIND=URL or in the configuration; "
		       "contention sends no work to a discovered one";
	if (models < 1 || models > 2)
		return "give --model twice, the first tenant's and then the second's, "
		       "or once if both run the same";
	return NULL;
}

static int pick_contenders(const struct settings *settings, struct contender *first, struct contender *second,
			   struct failure *failure)
{
	const struct contention_flags *flags = &settings->contention;

	if (find_server(&settings->config, flags->first, first, failure) < 0 ||
	    find_server(&settings->config, flags->second, second, failure) < 0)
		return -EINVAL;
	first->server = first->server ?: next_server(settings, second->server);
	second->server = second->server ?: next_server(settings, first->server);
	first->model = flags->models.at[0];
	second->model = flags->models.at[flags->models.count - 1];
	return 0;
}

int contention_command(const struct settings *settings)
{
	CLEANUP(document_free) struct document doc = { 0 };
	struct experiment experiment = { .tokens = settings->contention.tokens,
					 .repeat = settings->contention.repeat,
					 .timeout_ns = settings->contention.timeout_ns,
					 .interrupted = &interrupted,
					 .tell = tell };
	struct contention result = { 0 };
	struct failure failure;
	const char *wrong = wrong_with(settings);

	if (wrong || pick_contenders(settings, &experiment.first, &experiment.second, &failure) < 0) {
		log_error("%s", wrong ?: failure.text);
		return STATUS_USAGE;
	}
	experiment.scraper = sampler_scraper(settings);
	if (!experiment.scraper)
		return STATUS_NO;
	catch_interrupts();
	/* No --log.level hides this. */
	log_error("this sends work to the servers and loads models, which may evict others: "
		  "%s on %s (%s), and %s on %s (%s)",
		  experiment.first.model, experiment.first.server->name, experiment.first.server->url,
		  experiment.second.model, experiment.second.server->name, experiment.second.server->url);

	int error = experiment_run(&experiment, &doc.arena, &result, &failure);
	int status = result.overlapped ? STATUS_YES : STATUS_UNKNOWN;

	scraper_free(experiment.scraper);
	show_progress("");
	if (error) {
		log_error("%s", failure.text);
		return STATUS_NO;
	}
	if (settings->json)
		return print_json(contention_to_json(&result), status);
	contention_describe(&result, &doc);
	return print_document(&doc, status);
}

#include "exporter/input/catalog.h"
#include "adapters/ollama.h"
#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "exporter/commands/commands.h"
#include "exporter/commands/machines.h"
#include "exporter/commands/output.h"
#include "exporter/view/catalog.h"

#define OLLAMA "ollama"

/* A model stays loaded after its files are removed. */
static void add_removed(struct catalog *catalog, const struct server *server,
			const struct installed_models *installed, struct arena *arena)
{
	FOR_EACH (model, server->models) {
		bool listed = false;

		FOR_EACH (item, *installed)
			listed |= equal(item->name, model->name);
		if (!listed)
			catalog_add_installed(catalog, server->name, model->name, unknown(REASON_ABSENT),
					      false, arena);
	}
}

static void add_server(struct catalog *catalog, const struct settings *settings, const struct server *server,
		       struct arena *arena)
{
	CLEANUP(reader_close) struct reader files = { .roots = &settings->sources.roots };
	struct server_config config = { .name = server->name, .kind = server->kind, .url = server->url };
	struct run run = { .options = &settings->sources,
			   .files = &files,
			   .arena = arena,
			   .server = &config,
			   .deadline_ns = now_ns() + patience_ns(settings) };
	struct installed_models installed = { 0 };
	enum reason reason = REASON_DISABLED;

	FOR_EACH (configured, settings->config.servers)
		if (equal(configured->name, server->name))
			config = *configured;
	if (collector_enabled(settings, OLLAMA))
		reason = ollama_list_installed(&run, &installed);
	if (reason != REASON_NONE)
		*PUSH(arena, catalog->unlisted) = (struct unlisted){ server->name, reason_names[reason] };
	FOR_EACH (model, installed)
		catalog_add_installed(catalog, server->name, model->name, model->file_bytes, model->cloud,
				      arena);
	add_removed(catalog, server, &installed, arena);
}

/* A saved snapshot has no URLs, so there the servers are those of the flags and the configuration. */
static int list_installed(struct catalog *catalog, const struct settings *settings,
			  const struct machine *machine, struct arena *arena, struct failure *failure)
{
	LIST(struct server) servers = { 0 };
	bool asked = false;

	FOR_EACH (server, machine->snapshot->servers)
		if (server->url)
			*PUSH(arena, servers) = *server;
	FOR_EACH (config, settings->config.servers)
		if (machine->name)
			*PUSH(arena, servers) = (struct server){ .name = config->name,
								 .kind = config->kind,
								 .url = config->url };
	FOR_EACH (server, servers) {
		if (!equal(server->kind, OLLAMA))
			continue;
		add_server(catalog, settings, server, arena);
		asked = true;
	}
	return asked ? 0
		     : refuse(failure, "give a catalog file, or an Ollama to ask with --server=ollama=URL");
}

int catalog_command(const struct settings *settings)
{
	CLEANUP(machines_close) struct machines machines = { 0 };
	CLEANUP(document_free) struct document doc = { 0 };
	struct catalog catalog = { 0 };
	struct fit_request request;
	struct failure failure;

	if (settings->operand && catalog_read(settings->operand, &doc.arena, &catalog, &failure) < 0) {
		log_error("%s: %s", settings->operand, failure.text);
		return STATUS_USAGE;
	}

	int status = machines_open(&machines, settings);

	if (status != STATUS_YES)
		return status;

	const struct machine *machine = machines.list.at;

	if (fit_parse(&settings->question, &request, &failure) < 0 ||
	    fit_check_names(machine->snapshot, &request, &failure) < 0 ||
	    (!settings->operand && list_installed(&catalog, settings, machine, &doc.arena, &failure) < 0)) {
		log_error("%s", failure.text);
		return STATUS_USAGE;
	}
	catalog = catalog_evaluate(machine->snapshot, &catalog, &request, settings->all, &doc.arena);
	status = verdict_status(catalog.verdict);
	if (settings->json)
		return print_json(doc.arena.failed ? NULL : catalog_to_json(&catalog), status);
	catalog_describe(&catalog, &doc);
	return print_document(&doc, status);
}

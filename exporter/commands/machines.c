#include "exporter/commands/machines.h"

#include "exporter/commands/commands.h"

int machines_open(struct machines *machines, const struct settings *settings)
{
	machines->scraper = scraper_new(settings);

	const struct snapshot *snapshot = machines->scraper ? scraper_collect(machines->scraper) : NULL;

	PUSH(&machines->arena, machines->list)->snapshot = snapshot;
	return snapshot && !machines->arena.failed ? STATUS_YES : STATUS_NO;
}

void machines_close(struct machines *machines)
{
	scraper_free(machines->scraper);
	arena_free(&machines->arena);
}

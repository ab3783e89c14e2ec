#include "exporter/view/status.h"

#include "exporter/view/status_sections.h"

const char *const region_words[] = {
	[REGION_GTT] = "GTT",
	[REGION_CARVEOUT] = "Carve-out",
	[REGION_VRAM] = "VRAM",
};

const char *const limit_words[] = {
	[LIMIT_GTT_SIZE] = "GTT size",
	[LIMIT_TTM] = "TTM limit",
	[LIMIT_HOST_RAM] = "host RAM",
	[LIMIT_NONE] = "",
};

void status_describe(const struct snapshot *snapshot, struct document *doc)
{
	if (has_text(snapshot->replay_of))
		add_line(doc, TONE_WARN, "Replay, not this machine. %s", snapshot->replay_of);
	describe_devices(doc, snapshot);
	describe_holders(doc, snapshot);
	describe_host(doc, &snapshot->host);
	FOR_EACH (server, snapshot->servers)
		describe_server(doc, server, snapshot->taken_at);
}

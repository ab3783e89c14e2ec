#include "exporter/view/status.h"

#include "exporter/view/doctor.h"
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

void describe_replay(struct document *doc, const struct snapshot *snapshot)
{
	if (has_text(snapshot->replay_of))
		add_line(doc, TONE_WARN, "Replay, not this machine. %s", snapshot->replay_of);
}

void status_describe(const struct snapshot *snapshot, struct document *doc)
{
	size_t warnings = count_warnings(snapshot);
	const char *plural = warnings > 1 ? "s" : "";

	doc->bounded = true;
	describe_replay(doc, snapshot);
	if (warnings && doc->roomy)
		add_line(doc, TONE_WARN, "%zu warning%s: see the findings below.", warnings, plural);
	describe_devices(doc, snapshot);
	describe_holders(doc, snapshot);
	describe_tenants(doc, snapshot);
	describe_host(doc, &snapshot->host);
	FOR_EACH (server, snapshot->servers)
		describe_server(doc, server, snapshot->taken_at);
	describe_unasked(doc, snapshot);
	/* Last, so that a short window keeps the figures. */
	if (warnings && !doc->roomy)
		add_title(doc, "%zu warning%s: see `gpumem_exporter doctor`.", warnings, plural);
}

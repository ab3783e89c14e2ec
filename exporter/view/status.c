#include "exporter/view/status.h"

#include "collectors/base/text.h"

#include <inttypes.h>

#define MINUTE_SECONDS INT64_C(60)
#define HOUR_SECONDS (60 * MINUTE_SECONDS)
#define DAY_SECONDS (24 * HOUR_SECONDS)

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

static bool has(const char *text)
{
	return text && *text;
}

/* "a, b", or whichever of them there is. */
static const char *join(struct document *doc, const char *list, const char *item)
{
	if (has(list) && has(item))
		return arena_printf(&doc->arena, "%s, %s", list, item);
	return has(list) ? list : item ?: "";
}

static const char *span_words(struct document *doc, int64_t seconds)
{
	if (seconds >= 2 * DAY_SECONDS)
		return arena_printf(&doc->arena, "%" PRId64 " days", seconds / DAY_SECONDS);
	if (seconds >= 2 * HOUR_SECONDS)
		return arena_printf(&doc->arena, "%" PRId64 " h", seconds / HOUR_SECONDS);
	if (seconds >= 2 * MINUTE_SECONDS)
		return arena_printf(&doc->arena, "%" PRId64 " min", seconds / MINUTE_SECONDS);
	return arena_printf(&doc->arena, "%" PRId64 " s", seconds);
}

struct fact {
	const char *label;
	struct cell value;
};

/* One line of "label value" pairs, then one for each run of facts that are unknown for the same reason. */
static void add_facts(struct document *doc, const char *subject, const struct fact *facts, size_t count)
{
	const struct fact *end = facts + count;
	const char *pairs = "", *labels = "";

	for (const struct fact *fact = facts; fact < end; fact++)
		if (has(fact->value.text) && fact->value.tone == TONE_PLAIN)
			pairs = join(doc, pairs,
				     arena_printf(&doc->arena, "%s %s", fact->label, fact->value.text));
	if (has(pairs))
		add_line(doc, TONE_PLAIN, "%s: %s", subject, pairs);
	for (const struct fact *fact = facts; fact < end; fact++) {
		if (fact->value.tone == TONE_PLAIN)
			continue;
		labels = join(doc, labels, fact->label);
		if (fact + 1 < end && equal(fact[1].value.text, fact->value.text))
			continue;
		add_line(doc, fact->value.tone, "%s: %s %s", subject, labels, fact->value.text);
		labels = "";
	}
}

static void add_if_unknown(struct document *doc, const char *subject, struct reading reading)
{
	if (is_unknown(reading))
		add_line(doc, TONE_WARN, "%s: %s", subject, reading_cell(doc, reading, "").text);
}

static void add_identity(struct document *doc, const struct device *device)
{
	const char *facts[] = {
		has(device->name) ? device->address : NULL,
		device->kind == KIND_UNKNOWN ? NULL : kind_names[device->kind],
		device->driver,
		device->arch,
		device->pci_id,
		device->card,
		device->render_node,
		is_true(device->suspended) ? "suspended" : NULL,
	};
	const char *list = "";

	for (size_t i = 0; i < COUNT(facts); i++)
		list = join(doc, list, facts[i]);
	if (has(device->name))
		add_title(doc, "%s", device->name);
	else
		add_title(doc, "GPU %s", device->address);
	add_line(doc, TONE_QUIET, "%s", list);
}

static void add_regions(struct document *doc, const struct device *device)
{
	struct fact limits[LIMIT_NONE];

	add_if_unknown(doc, "Memory", device->state);
	ADD_TABLE(doc, "Memory", "In use", ">Used", ">Size", ">Headroom", "Limited by");
	FOR_EACH (region, device->regions)
		ADD_ROW(doc, text_cell(TONE_PLAIN, region_words[region->region]),
			bar_cell(region->used, region->size), size_cell(doc, region->used),
			size_cell(doc, region->size), size_cell(doc, region->headroom),
			text_cell(TONE_PLAIN,
				  limit_words[region->region == REGION_GTT ? device->binding : LIMIT_NONE]));
	for (enum limit limit = 0; limit < LIMIT_NONE; limit++)
		limits[limit] =
			(struct fact){ limit_words[limit], size_cell(doc, limit_headroom(device, limit)) };
	/* A lone limit would only repeat the table. */
	if (device->limits.count > 1)
		add_facts(doc, "GTT left under each limit", limits, COUNT(limits));
}

static void add_heaps(struct document *doc, const struct snapshot *snapshot, const struct device *device)
{
	const char *probed = "vulkaninfo";

	if (is_known(snapshot->vulkan_probed_at) && is_known(snapshot->taken_at))
		probed = arena_printf(
			&doc->arena, "vulkaninfo, %s ago",
			span_words(doc, reading_less(snapshot->taken_at, snapshot->vulkan_probed_at).value));
	if (device->heaps_state.reason == REASON_DISABLED) /* the default, so no cause for alarm */
		add_line(doc, TONE_QUIET,
			 "Vulkan heaps: unknown (disabled); --collector.vulkaninfo reads them");
	else
		add_if_unknown(doc, "Vulkan heaps", device->heaps_state);
	ADD_TABLE(doc, "Vulkan heap", "Kind", ">Size", ">Budget", "Source");
	FOR_EACH (heap, device->heaps)
		ADD_ROW(doc,
			text_cell(TONE_PLAIN,
				  arena_printf(&doc->arena, "%s %s", heap->icd ?: "", heap->index)),
			text_cell(TONE_PLAIN, heap->local ? "device-local" : "host"),
			size_cell(doc, heap->size), size_cell(doc, heap->budget),
			text_cell(TONE_QUIET, equal(heap->source, "vulkaninfo") ? probed : heap->source));
}

static void add_queues(struct document *doc, const struct device *device)
{
	const struct fact queues[] = {
		{ "open", count_cell(doc, device->queues) },
		{ "processes", count_cell(doc, device->compute_processes) },
		{ "hardware slots", count_cell(doc, device->queue_slots) },
		{ "pipes", count_cell(doc, device->queue_pipes) },
		{ "compute units", count_cell(doc, device->compute_units) },
	};

	add_facts(doc, "Compute queues", queues, COUNT(queues));
}

static void add_no_devices(struct document *doc, struct reading state)
{
	add_title(doc, "GPUs");
	if (state.reason != REASON_NO_DEVICE) {
		add_if_unknown(doc, "List of GPUs", state);
		return;
	}
	add_line(doc, TONE_WARN, "No GPU was found on this machine.");
	add_line(doc, TONE_PLAIN, "To see a made-up one, run `make demo` in the source folder.");
}

static void add_host(struct document *doc, const struct host *host)
{
	const struct fact swap[] = {
		{ "used", size_cell(doc, host->swap_used) },
		{ "size", size_cell(doc, host->swap_size) },
	};
	const struct fact ttm[] = {
		{ "limit", size_cell(doc, host->ttm_limit) },
		{ "pool of freed pages", size_cell(doc, host->ttm_pool) },
	};
	const struct fact pressure[] = {
		{ "OOM kills", count_cell(doc, host->oom_kills) },
		{ "stalled on memory",
		  reading_cell(doc, host->stalled_us, span_words(doc, host->stalled_us.value / 1000000)) },
	};

	add_title(doc, "Host RAM");
	ADD_TABLE(doc, "Memory", "In use", ">Size", ">Available");
	ADD_ROW(doc, text_cell(TONE_PLAIN, "RAM"),
		bar_cell(reading_less(host->memory_size, host->memory_available), host->memory_size),
		size_cell(doc, host->memory_size), size_cell(doc, host->memory_available));
	if (!is_false(host->swap_size))
		add_facts(doc, "Swap", swap, COUNT(swap));
	if (is_true(host->cma_free))
		add_line(doc, TONE_PLAIN, "Free CMA, which GTT cannot use: %s",
			 size_cell(doc, host->cma_free).text);
	add_if_unknown(doc, "Free CMA", host->cma_free);
	add_facts(doc, "TTM", ttm, COUNT(ttm));
	add_facts(doc, "Since boot", pressure, COUNT(pressure));
}

static struct cell expiry_cell(struct document *doc, struct reading expires_at, struct reading now)
{
	struct reading left = reading_less(expires_at, now);

	if (!applies(expires_at))
		return text_cell(TONE_PLAIN, "never");
	return reading_cell(doc, left,
			    left.value ? arena_printf(&doc->arena, "in %s", span_words(doc, left.value))
				       : "when idle");
}

static void add_server(struct document *doc, const struct server *server, struct reading now)
{
	const char *about = equal(server->name, server->kind) ? "" : server->kind;

	if (has(server->version))
		about = join(doc, about, arena_printf(&doc->arena, "version %s", server->version));
	if (server->models.count)
		about = join(doc, about, "sizes as the server claims them");
	add_title(doc, "Server %s", server->name);
	add_line(doc, TONE_QUIET, "%s", about);
	if (is_false(server->up))
		add_line(doc, TONE_BAD, "The server is down.");
	add_if_unknown(doc, "Loaded models", server->model_count);
	if (is_false(server->model_count))
		add_line(doc, TONE_PLAIN, "No model is loaded.");
	ADD_TABLE(doc, "Loaded model", ">Size", ">On a GPU", ">In host RAM", ">Context", "Unloads");
	FOR_EACH (model, server->models)
		ADD_ROW(doc, text_cell(TONE_PLAIN, model->name), size_cell(doc, model->claimed),
			size_cell(doc, model->claimed_gpu), size_cell(doc, model->claimed_host),
			count_cell(doc, model->context_tokens), expiry_cell(doc, model->expires_at, now));
}

void status_describe(const struct snapshot *snapshot, struct document *doc)
{
	if (has(snapshot->replay_of))
		add_line(doc, TONE_WARN, "Replay, not this machine. %s", snapshot->replay_of);
	if (is_unknown(snapshot->devices_state))
		add_no_devices(doc, snapshot->devices_state);
	FOR_EACH (device, snapshot->devices) {
		add_identity(doc, device);
		add_regions(doc, device);
		add_heaps(doc, snapshot, device);
		add_queues(doc, device);
	}
	add_host(doc, &snapshot->host);
	FOR_EACH (server, snapshot->servers)
		add_server(doc, server, snapshot->taken_at);
}

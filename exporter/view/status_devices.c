#include "exporter/view/status_sections.h"

#include "collectors/base/text.h"
#include "exporter/view/status.h"
#include "exporter/view/status_sensors.h"

static void add_identity(struct document *doc, const struct device *device)
{
	const char *facts[] = {
		has_text(device->name) ? device->address : NULL,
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
		list = join_words(doc, list, facts[i]);
	if (has_text(device->name))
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

static void add_attribution(struct document *doc, const struct device *device)
{
	struct fact held[REGION_COUNT], rest[REGION_COUNT];

	for (enum region i = 0; i < REGION_COUNT; i++) {
		const struct device_region *region = find_region(device, i);

		held[i] = (struct fact){ region_words[i], size_cell(doc, region->attributed) };
		/* With no counter there is no rest, and the table has said why. */
		rest[i] = (struct fact){ region_words[i],
					 size_cell(doc, is_known(region->used) ? region->unattributed
									       : INAPPLICABLE) };
	}
	add_facts(doc, "Held by clients", held, COUNT(held));
	add_facts(doc, "Held by nobody", rest, COUNT(rest));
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
	add_line(doc, TONE_PLAIN,
		 "To see a made-up one, run `make demo` in the source folder, or once installed:");
	add_line(doc, TONE_PLAIN, "gpumem_exporter status --replay %s/demo", DATADIR);
}

void describe_devices(struct document *doc, const struct snapshot *snapshot)
{
	if (is_unknown(snapshot->devices_state))
		add_no_devices(doc, snapshot->devices_state);
	FOR_EACH (device, snapshot->devices) {
		add_identity(doc, device);
		add_regions(doc, device);
		add_attribution(doc, device);
		add_heaps(doc, snapshot, device);
		add_queues(doc, device);
		describe_sensors(doc, device);
	}
}

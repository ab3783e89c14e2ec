/* Vulkan heaps: measured by vulkaninfo, or else worked out as RADV does for an APU. */
#include "exporter/model/build.h"

#define RADV_PAGE 4096

static bool is_same_gpu(const struct vulkan_device *vulkan, const struct origin *origin)
{
	if (vulkan->address[0] && origin->identity->on_pci)
		return equal(vulkan->address, origin->address);
	return is_known(vulkan->render_minor) && vulkan->render_minor.value == origin->render_minor;
}

static bool has_icd(const struct device *device, const char *icd)
{
	FOR_EACH (heap, device->heaps)
		if (equal(heap->icd, icd))
			return true;
	return false;
}

static void add_measured(struct build *build, struct device *device)
{
	FOR_EACH (vulkan, build->registry->vulkan.devices) {
		const char *icd = clean_name(build->arena, vulkan->icd);

		/* A driver that is installed twice lists the GPU twice. */
		if (!is_same_gpu(vulkan, origin_of(build, device)) || has_icd(device, icd))
			continue;
		FOR_EACH (heap, vulkan->heaps)
			*PUSH(build->arena, device->heaps) = (struct heap){
				.icd = icd,
				.index = arena_printf(build->arena, "%d", heap->index),
				.source = "vulkaninfo",
				.local = heap->local,
				.size = heap->size,
				.budget = heap->budget,
			};
	}
	device->heaps_state = device->heaps.count ? known(1) : unknown(REASON_ABSENT);
}

static struct reading two_thirds(struct reading bytes, bool round_up)
{
	return is_known(bytes)
		       ? known((bytes.value * 2 / 3 + (round_up ? RADV_PAGE - 1 : 0)) / RADV_PAGE * RADV_PAGE)
		       : bytes;
}

/* radv_physical_device.c shows GTT and the visible carve-out as one pool, split for show. */
static void add_derived(struct build *build, struct device *device)
{
	const struct card *card = origin_of(build, device)->card;
	const struct device_region *gtt = find_region(device, REGION_GTT);
	struct reading total = reading_add(gtt->size, required(card->visible_size));
	struct reading used =
		reading_add(gtt->used, reading_at_most(required(card->visible_used), card->visible_size));
	struct reading free = reading_less(total, used);
	struct heap local = {
		"radv", "1", "derived", true, two_thirds(total, true), two_thirds(free, false)
	};

	*PUSH(build->arena, device->heaps) = (struct heap){ "radv",
							    "0",
							    "derived",
							    false,
							    reading_less(total, local.size),
							    reading_less(free, local.budget) };
	*PUSH(build->arena, device->heaps) = local;
	device->heaps_state = known(1);
}

void build_heaps(struct build *build)
{
	const struct vulkan_probe *probe = &build->registry->vulkan;
	bool probed = probe->state.reason != REASON_DISABLED;

	build->snapshot->vulkan_probed_at = probed ? probe->ran_at : INAPPLICABLE;
	FOR_EACH (device, build->snapshot->devices) {
		if (!is_known(device->state))
			continue;
		if (is_known(probe->state))
			add_measured(build, device);
		else if (!probed && is_amdgpu(device) && device->kind == KIND_INTEGRATED)
			add_derived(build, device);
		else
			device->heaps_state = probe->state;
	}
}

/* Which cards are GPUs, and which regions of memory each has. */
#include "exporter/model/build.h"
#include "exporter/model/nvidia.h"

#include <stdlib.h>

static int by_address(const void *a, const void *b)
{
	return strcmp(((const struct origin *)a)->address, ((const struct origin *)b)->address);
}

const struct device *device_at(const struct build *build, const char *address)
{
	const struct origin wanted = { .address = address }, *found = NULL;

	if (build->origins.count)
		found = bsearch(&wanted, build->origins.at, build->origins.count, sizeof(wanted), by_address);
	return found ? &build->snapshot->devices.at[found - build->origins.at] : NULL;
}

const char *unique_address(struct build *build, const char *text)
{
	const char *address = clean_name(build->arena, text);
	const struct device *device = device_at(build, address);

	if (device)
		return device->address;
	FOR_EACH (stray, build->strays)
		if (equal(*stray, address))
			return *stray;
	return *PUSH(build->arena, build->strays) = address;
}

/* Partitions share an address, so the render minor decides where the kernel tells it. */
static const struct kfd_node *find_node(const struct registry *registry, const struct origin *origin)
{
	FOR_EACH (node, registry->kfd_topology.nodes)
		if (is_true(node->render_minor) ? node->render_minor.value == origin->render_minor
						: equal(node->address, origin->address))
			return node;
	return NULL;
}

static void add_origin(struct build *build, const struct card *card, const struct identity *identity)
{
	const char *address = identity->on_pci ? identity->address : card->parent;
	struct origin origin = { .card = card,
				 .identity = identity,
				 .address = clean_name(build->arena, *address ? address : card->name),
				 .render_minor = numbered(identity->render_node, "renderD") };

	origin.node = find_node(build->registry, &origin);
	/* Without a render node it only drives a display. amdgpu makes a card for every partition that could
	 * exist. */
	if (card->name && is_known(identity->state) && origin.render_minor < 0)
		return;
	if (after(origin.address, "amdgpu_xcp") && !origin.node)
		return;
	FOR_EACH (other, build->origins)
		if (equal(other->address, origin.address))
			return;
	*PUSH(build->arena, build->origins) = origin;
}

static void add_region(struct build *build, struct device *device, enum region region, struct reading used,
		       struct reading size)
{
	*PUSH(build->arena, device->regions) =
		(struct device_region){ .region = region, .used = used, .size = size };
}

static void add_amdgpu_regions(struct build *build, struct device *device, const struct card *card)
{
	/* The kernel lets GTT run a little over while it evicts. */
	struct reading gtt_bound = is_known(card->gtt_size)
					   ? known(card->gtt_size.value + card->gtt_size.value / 16)
					   : INAPPLICABLE;

	add_region(build, device, REGION_GTT, reading_at_most(required(card->gtt_used), gtt_bound),
		   required(card->gtt_size));
	add_region(build, device, device->kind == KIND_INTEGRATED ? REGION_CARVEOUT : REGION_VRAM,
		   reading_at_most(required(card->vram_used), card->vram_size), required(card->vram_size));
}

static void add_regions(struct build *build, struct device *device, const struct origin *origin)
{
	struct reading unsupported = unknown(REASON_UNSUPPORTED);
	bool partition = after(device->address, "amdgpu_xcp");

	if (equal(device->driver, "amdgpu")) {
		add_amdgpu_regions(build, device, origin->card);
		return;
	}
	if (is_nvidia(device)) {
		struct nvml_gpu gpu = nvml_gpu_of(build, device);

		add_region(build, device, REGION_VRAM, gpu.used, gpu.size);
		if (gpu.used.reason == REASON_SUSPENDED) /* it may have no card to tell so */
			device->suspended = known(1);
		return;
	}
	if (!partition)
		add_region(build, device, REGION_GTT, unsupported, unsupported);
	if (partition || device->kind == KIND_DISCRETE)
		add_region(build, device, REGION_VRAM, unsupported, unsupported);
}

/* Of a number below 100. By hand, since this would be the one printf in a steady scrape's model. */
static char *put_digits(char *at, int number, int base)
{
	if (number >= base)
		*at++ = (char)('0' + number / base);
	*at++ = "0123456789abcdef"[number % base];
	return at;
}

static const char *arch_of(struct arena *arena, const struct origin *origin)
{
	if (!origin->node || !is_true(origin->node->target))
		return origin->identity->arch;

	int target = (int)(origin->node->target.value % 1000000);
	char name[sizeof("gfx996363")] = "gfx", *at = name + strlen("gfx");

	at = put_digits(at, target / 10000, 10);
	at = put_digits(at, target / 100 % 100, 16);
	at = put_digits(at, target % 100, 16);
	return arena_copy(arena, name, at - name);
}

static void add_device(struct build *build, const struct origin *origin)
{
	const struct identity *identity = origin->identity;
	const struct host_setup *setup = &build->registry->setup;
	struct arena *arena = build->arena;
	struct device *device = PUSH(arena, build->snapshot->devices);

	*device = (struct device){
		.address = origin->address,
		.card = origin->card->name,
		.render_node = identity->render_node,
		.driver = clean_name(arena, identity->driver),
		.pci_id = clean_name(arena, identity->pci_id),
		.name = clean_name(arena, identity->name),
		.arch = arch_of(arena, origin),
		.kind = identity->kind,
		.state = is_known(identity->state) && !identity->driver[0] && !origin->card->name
				 ? unknown(REASON_NO_DRIVER)
				 : identity->state,
		.suspended = origin->card->suspended,
		.binding = LIMIT_NONE,
	};
	if (!is_known(device->state))
		return;
	add_regions(build, device, origin);
	device->has_icd = is_known(setup->state) ? icd_installed(&setup->icds, device) : setup->state;
}

void build_devices(struct build *build)
{
	static const struct card no_card;
	const struct registry *registry = build->registry;
	struct snapshot *snapshot = build->snapshot;

	FOR_EACH (card, registry->cards.list)
		add_origin(build, card, &card->identity);
	FOR_EACH (identity, registry->pci_gpus.list)
		add_origin(build, &no_card, identity);
	SORT(build->origins, by_address);
	FOR_EACH (origin, build->origins)
		add_device(build, origin);

	snapshot->devices_state = registry->cards.state;
	if (is_known(snapshot->devices_state) && snapshot->devices.count == 0)
		snapshot->devices_state = is_unknown(registry->pci_gpus.state) ? registry->pci_gpus.state
									       : unknown(REASON_NO_DEVICE);
}

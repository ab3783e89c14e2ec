/* Which GPUs there are. */
#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/base/tree_watch.h"
#include "collectors/identity.h"
#include "collectors/nvidia_nodes.h"

#include <errno.h>
#include <stdio.h>

/* A card's link ends in PARENT/drm/CARD. A tree that was copied may have kept only the `device` link. */
static const char *parent_name(struct run *run, const char *card)
{
	char *path = read_link(run->files, ROOT_SYS, "class/drm/%s", card).data,
	     *end = strstr(path, "/drm/card");

	if (end)
		*end = '\0';
	else
		path = read_link(run->files, ROOT_SYS, CARD_DEVICE, card).data;
	return arena_string(run->arena, base_name(path));
}

static void list_cards(struct run *run, void *result)
{
	struct cards *cards = result;

	tree_check(&run->options->roots);

	struct names entries = read_folder(run->files, run->arena, ROOT_SYS, "class/drm");

	/* The class does not exist until some DRM driver is loaded. */
	cards->state = entries.error && reason_from_errno(entries.error) != REASON_ABSENT
			       ? unreadable(entries.error)
			       : known(1);
	FOR_EACH (name, entries.list) {
		if (numbered(*name, "card") < 0)
			continue;

		struct card *card = PUSH(run->arena, cards->list);

		card->name = *name;
		card->parent = parent_name(run, *name);
	}
}

struct identity_cache {
	struct identity identity;
	char uevent[512];
	int64_t changed_ns;
	bool settled, named;
};

static int find_render_node(struct run *run, struct identity *identity)
{
	struct names nodes = read_folder(run->files, run->arena, ROOT_SYS, CARD_DEVICE "/drm", run->card);

	FOR_EACH (node, nodes.list)
		if (numbered(*node, "renderD") >= 0)
			COPY(identity->render_node, *node);
	return nodes.error == ENOENT ? 0 : nodes.error;
}

/* The uevent is read each time, since another GPU may take over a card's number. The rest follows from it. */
static void read_identity(struct run *run, void *result)
{
	struct identity_cache *cache = run->state;
	struct identity *identity = &cache->identity;
	struct text uevent = read_file(run->files, ROOT_SYS | FILE_KEEP, CARD_DEVICE "/uevent", run->card);
	bool changed = !is_known(identity->state) ||
		       strncmp(uevent.data, cache->uevent, sizeof(cache->uevent) - 1) != 0;
	char device[96];

	if (changed) {
		*identity = (struct identity){ .state = uevent.error ? unreadable(uevent.error) : known(1) };
		COPY(cache->uevent, uevent.data);
		cache->changed_ns = now_ns();
		cache->settled = cache->named = false;
		identity_parse_uevent(uevent.data, identity);
		if (!uevent.error && !identity->driver[0] && !line_after(uevent.data, "MODALIAS="))
			identity->state = unknown(REASON_MALFORMED);
	}
	/* A driver that is still starting may add these a moment later. Asking for ever could keep a card
	 * awake. */
	if (!cache->settled && (!identity->render_node[0] || identity->kind == KIND_UNKNOWN)) {
		int error = find_render_node(run, identity);

		if (error)
			identity->state = unreadable(error);
		snprintf(device, sizeof(device), CARD_DEVICE, run->card);
		identity_read_kind(run, device, identity);
		cache->settled =
			run->files->roots->kernel[ROOT_SYS] && now_ns() - cache->changed_ns > 30 * SECOND;
	}
	if (!cache->named && identity->render_node[0]) {
		snprintf(device, sizeof(device), CARD_DEVICE, run->card);
		cache->named = identity_read_name(run, device, identity);
	}
	*(struct identity *)result = *identity;
}

static void read_suspended(struct run *run, void *result)
{
	struct text status =
		read_file(run->files, ROOT_SYS | FILE_KEEP, CARD_DEVICE "/power/runtime_status", run->card);

	*(struct reading *)result = status.error ? reading_optional(unreadable(status.error))
						 : known(after(status.data, "suspend") != NULL);
}

/* A display controller from a maker of GPUs, which leaves out a server's BMC. */
static bool is_gpu(const char *uevent, const struct identity *identity)
{
	const char *class = line_after(uevent, "PCI_CLASS=");

	return class && class[0] == '3' && strcspn(class, "\n") == 5 &&
	       (after(identity->pci_id, "1002") || after(identity->pci_id, "8086") ||
		after(identity->pci_id, "10de"));
}

/* Finds the GPUs that have no card: those with no driver, and NVIDIA's without nvidia-drm. */
static void list_pci_gpus(struct run *run, void *result)
{
	struct pci_gpus *gpus = result;
	struct names addresses = read_folder(run->files, run->arena, ROOT_SYS, "bus/pci/devices");

	gpus->state = addresses.error ? reading_optional(unreadable(addresses.error)) : known(1);
	FOR_EACH (address, addresses.list) {
		struct identity identity = { .state = known(1) };
		char device[96];

		snprintf(device, sizeof(device), "bus/pci/devices/%s", *address);
		if (path_exists(run->files, ROOT_SYS, "%s/drm", device))
			continue;

		struct text uevent = read_file(run->files, ROOT_SYS, "%s/uevent", device);

		identity_parse_uevent(uevent.data, &identity);
		if (!is_gpu(uevent.data, &identity) ||
		    (identity.driver[0] && !equal(identity.driver, "nvidia")))
			continue;
		identity_read_kind(run, device, &identity);
		identity_read_name(run, device, &identity);
		*PUSH(run->arena, gpus->list) = identity;
	}
}

const struct collector drm_collector = {
	.name = "drm",
	.help = "GPUs, their drivers and their kind",
	.sources =
		(const struct source[]){
			{ list_cards, FILLS_HOST(cards, 1), .lists_devices = true },
			{ list_pci_gpus, FILLS_HOST(pci_gpus, 1), .valid_ns = 10 * SECOND,
			  .lists_devices = true },
			{ read_nvidia_nodes, FILLS_HOST(nvml.nodes, 1),
			  .state_size = sizeof(struct nvidia_node_cache), .valid_ns = 10 * SECOND },
			{ read_identity, FILLS_CARD(identity, 1),
			  .state_size = sizeof(struct identity_cache) },
			{ read_suspended, FILLS_CARD(suspended, 1) },
			{ 0 },
		},
};

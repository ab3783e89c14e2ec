/* The memory keys of a DRM client: Documentation/gpu/drm-usage-stats.rst. */
#include "collectors/sweep/fdinfo.h"

#include "collectors/base/text.h"

/* The first three measure the same buffers, and the first that a driver prints is the best. */
enum key { KEY_RESIDENT, KEY_MEMORY, KEY_TOTAL, KEY_SHARED, KEY_COUNT };

static const char *const keys[KEY_COUNT] = { "resident-", "memory-", "total-", "shared-" };

/* A region may have a tile's number after its name. amdgpu's `cpu` is not bound to the GPU, and `stolen` is
 * the firmware's. */
static const struct {
	const char *name;
	bool on_device, shmem;
} regions[] = {
	{ "gtt" },
	{ "system" },
	{ "memory", .shmem = true },
	{ "vram", .on_device = true },
	{ "local", .on_device = true },
};

static struct reading parse_size(const char *text)
{
	static const char *const units[] = { "", "KiB", "MiB", "GiB" };

	for (size_t i = 0; i < COUNT(units); i++) {
		struct reading size = parse_count(text, units[i]);

		if (size.reason != REASON_MALFORMED)
			return reading_times(size, INT64_C(1) << (10 * i));
	}
	return unknown(REASON_MALFORMED);
}

/* `line` follows "drm-". */
static void parse_line(const char *line, struct reading sizes[][KEY_COUNT])
{
	for (int key = 0; key < KEY_COUNT; key++) {
		const char *name = after(line, keys[key]);

		for (size_t region = 0; name && region < COUNT(regions); region++) {
			const char *rest = after(name, regions[region].name);

			if (rest && (rest = after(rest + strspn(rest, "0123456789"), ":")))
				sizes[region][key] = reading_add(sizes[region][key], parse_size(rest));
		}
	}
}

/* amdxdna's drm-total-memory counts some buffers twice. Its own keys do not. */
static struct reading npu_memory(const char *text)
{
	const char *internal = line_after(text, "amdxdna_accel_driver-internal-alloc:");
	const char *external = line_after(text, "amdxdna_accel_driver-external-alloc:");

	return internal && external ? reading_add(parse_size(internal), parse_size(external)) : INAPPLICABLE;
}

static void copy_value(char *to, size_t size, const char *text, const char *key)
{
	copy_line(to, size, line_after(text, key));
	trim(to);
}

void fdinfo_parse(const char *text, struct client_record *client)
{
	struct reading sizes[COUNT(regions)][KEY_COUNT] = { 0 };
	struct reading id = parse_count(line_after(text, "drm-client-id:"), "");

	client->id = is_known(id) ? id.value : -1;
	copy_value(client->driver, sizeof(client->driver), text, "drm-driver:");
	copy_value(client->address, sizeof(client->address), text, "drm-pdev:");
	client->in_shmem = equal(client->driver, "i915");
	for (const char *line = line_after(text, "drm-"); line;
	     line = line_after(strchrnul(line, '\n'), "drm-"))
		parse_line(line, sizes);
	for (size_t region = 0; region < COUNT(regions); region++) {
		struct client_memory *memory = regions[region].on_device ? &client->device : &client->system;
		struct reading size = regions[region].shmem && after(client->driver, "amdxdna")
					      ? npu_memory(text)
					      : INAPPLICABLE;
		struct reading shared = sizes[region][KEY_SHARED];

		for (int key = 0; key < KEY_SHARED && !applies(size); key++)
			size = sizes[region][key];
		memory->resident = reading_add(memory->resident, size);
		/* The shared figure counts buffers that are not resident, too. */
		if (is_known(size) && is_known(shared))
			memory->shared += reading_min(size, shared).value;
		client->in_shmem |= regions[region].shmem && applies(size);
	}
	client->state = known(1);
	if (!applies(client->system.resident) && !applies(client->device.resident))
		client->state = unknown(client->driver[0] || line_after(text, "pos:") ? REASON_UNSUPPORTED
										      : REASON_MALFORMED);
}

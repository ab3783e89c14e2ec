#include "collectors/vulkan_dump.h"

#include "collectors/base/text.h"

#include <ctype.h>
#include <stdio.h>

#define MAX_HEAPS 16 /* VK_MAX_MEMORY_HEAPS */
#define MAX_DEVICES 256

struct parser {
	struct arena *arena;
	struct vulkan_probe *probe;
	struct section {
		bool open, software, in_heaps;
		struct reading pci[4];
		struct vulkan_device device;
	} gpu;
	int sections, devices_with_heaps;
	const char *fault;
};

static const char *const pci_keys[] = { "pciDomain", "pciBus", "pciDevice", "pciFunction", NULL };

static void close_section(struct parser *parser)
{
	struct section *gpu = &parser->gpu;
	const struct reading *pci = gpu->pci;

	/* Heaps that run into the end of the text may have lost some of their number, or their flags. */
	if (gpu->in_heaps)
		parser->fault = "it is cut short in a list of memory heaps";
	if (is_known(pci[0]) && is_known(pci[1]) && is_known(pci[2]) && is_known(pci[3]))
		snprintf(gpu->device.address, sizeof(gpu->device.address), "%04x:%02x:%02x.%x",
			 (unsigned)pci[0].value, (unsigned)pci[1].value, (unsigned)pci[2].value,
			 (unsigned)pci[3].value);
	FOR_EACH (heap, gpu->device.heaps)
		heap->budget = reading_at_most(heap->budget, heap->size);
	parser->devices_with_heaps += gpu->device.heaps.count > 0;
	if (gpu->device.heaps.count && !gpu->software && !gpu->in_heaps &&
	    parser->probe->devices.count < MAX_DEVICES)
		*PUSH(parser->arena, parser->probe->devices) = gpu->device;
	*gpu = (struct section){ 0 };
}

static void set_icd(struct vulkan_device *device, const char *driver_id)
{
	static const char *const short_names[][2] = {
		{ "MESA_RADV", "radv" },
		{ "INTEL_OPEN_SOURCE_MESA", "anv" },
		{ "NVIDIA_PROPRIETARY", "nvidia" },
		{ "AMD_OPEN_SOURCE", "amdvlk" },
		{ "MESA_NVK", "nvk" },
	};

	driver_id = after(driver_id, "DRIVER_ID_") ?: driver_id;
	for (size_t i = 0; i < COUNT(short_names); i++)
		if (after(driver_id, short_names[i][0]))
			driver_id = short_names[i][1];
	COPY(device->icd, driver_id);
	for (char *c = device->icd; *c; c++)
		*c = (char)tolower((unsigned char)*c);
}

/* Sizes go on in hex and in GiB; only the first number counts. */
static struct reading first_number(const char *value)
{
	struct reading number = parse_leading(value, &value);

	return *value == '\0' || isspace((unsigned char)*value) ? number : unknown(REASON_MALFORMED);
}

static void parse_heap_line(struct parser *parser, const char *key, const char *value)
{
	struct vulkan_device *device = &parser->gpu.device;

	if (after(key, "memoryType")) {
		parser->gpu.in_heaps = false;
	} else if (after(key, "memoryHeaps[") && device->heaps.count < MAX_HEAPS) {
		int index = (int)device->heaps.count;

		*PUSH(parser->arena, device->heaps) =
			(struct vulkan_heap){ .index = index,
					      .size = unknown(REASON_MALFORMED),
					      .budget = unknown(REASON_UNSUPPORTED) };
	} else if (device->heaps.count) {
		struct vulkan_heap *heap = &device->heaps.at[device->heaps.count - 1];

		if (equal(key, "size"))
			heap->size = first_number(value);
		else if (equal(key, "budget"))
			heap->budget = first_number(value);
		else if (strstr(key, "MEMORY_HEAP_DEVICE_LOCAL_BIT"))
			heap->local = true;
	}
}

static void parse_line(struct parser *parser, char *line)
{
	struct section *gpu = &parser->gpu;
	char *key = trim(strsep(&line, "="));
	const char *value = line ? trim(line) : "";

	if (ends_with(key, ":"))
		key[strlen(key) - 1] = '\0';
	if (!line && numbered(key, "GPU") >= 0) {
		close_section(parser);
		gpu->open = true;
		parser->sections++;
	} else if (!gpu->open) {
		return;
	} else if (gpu->in_heaps) {
		parse_heap_line(parser, key, value);
	} else if (equal(key, "VkPhysicalDeviceMemoryProperties")) {
		gpu->in_heaps = true;
	} else if (equal(key, "deviceType")) {
		gpu->software = ends_with(value, "CPU");
	} else if (equal(key, "driverID")) {
		set_icd(&gpu->device, value);
	} else if (equal(key, "renderMinor")) {
		gpu->device.render_minor = first_number(value);
	} else if (after(key, "pci") && name_index(pci_keys, key) >= 0) {
		gpu->pci[name_index(pci_keys, key)] = first_number(value);
	}
}

/* Of what a terminal adds: ESC [ parameters letter, for colours, or ESC ] title, up to BEL or ESC \. */
static size_t escape_length(const char *at)
{
	size_t length;

	if (after(at, "\033["))
		length = 2 + strspn(at + 2, "0123456789;:?");
	else if (after(at, "\033]"))
		length = 2 + strcspn(at + 2, "\a\033");
	else
		return 0;
	length += at[length] == '\033';
	return length + (at[length] != '\0');
}

char *strip_escapes(char *line)
{
	char *to = line;

	for (const char *from = line; *from;) {
		size_t skipped = *from == '\033' ? escape_length(from) : 0;

		if (!skipped)
			*to++ = *from;
		from += skipped ?: 1;
	}
	*to = '\0';
	return line;
}

static const char *parse_text(struct parser *parser, char *text, size_t size)
{
	if (strlen(text) < size)
		return "it is UTF-16 or binary; save it as UTF-8";
	text += skip_bom(text) - text;
	if (!text[strspn(text, " \t\r\n")])
		return "it is empty";
	for (char *line; (line = strsep(&text, "\r\n"));)
		parse_line(parser, strip_escapes(line));
	close_section(parser);
	if (parser->fault || parser->devices_with_heaps)
		return parser->fault;
	return parser->sections
		       ? "it lists no memory heaps; save all that vulkaninfo prints, without --summary"
		       : "it has no line such as 'GPU0:'; save the plain text that vulkaninfo prints, not "
			 "its --json or --html";
}

const char *vulkan_dump_parse(char *text, size_t size, struct arena *arena, struct vulkan_probe *probe)
{
	const char *fault = parse_text(&(struct parser){ .arena = arena, .probe = probe }, text, size);

	probe->state = fault ? unknown(REASON_MALFORMED) : known(1);
	return fault;
}

#include "collectors/identity.h"

#include "collectors/base/text.h"

#include <ctype.h>
#include <stdio.h>

/* The graphics cores of APUs, by amdgpu_discovery.c, and their targets, by kfd_device.c. */
static const struct {
	int version; /* major, minor and revision, two digits each */
	const char *arch;
} apu_cores[] = {
	{ 90100, "gfx902" },   { 90202, "gfx902" },   { 90300, "gfx90c" },   { 100103, "gfx1013" },
	{ 100104, "gfx1013" }, { 100301, "gfx1033" }, { 100303, "gfx1035" }, { 100306, "gfx1036" },
	{ 100307, "gfx1036" }, { 110001, "gfx1103" }, { 110004, "gfx1103" }, { 110500, "gfx1150" },
	{ 110501, "gfx1151" }, { 110502, "gfx1152" }, { 110503, "gfx1153" }, { 110504, "gfx1154" },
	{ 110506, "gfx1154" }, { 110700, "gfx1170" }, { 110701, "gfx1171" },
};

void identity_parse_uevent(const char *uevent, struct identity *identity)
{
	copy_line(identity->driver, sizeof(identity->driver), line_after(uevent, "DRIVER="));
	copy_line(identity->address, sizeof(identity->address), line_after(uevent, "PCI_SLOT_NAME="));
	copy_line(identity->pci_id, sizeof(identity->pci_id), line_after(uevent, "PCI_ID="));
	for (char *c = identity->pci_id; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	identity->on_pci = identity->address[0] != '\0';
}

static void read_core(struct run *run, const char *device, struct identity *identity)
{
	static const char *const parts[] = { "major", "minor", "revision" };
	int version = 0;

	for (size_t i = 0; i < COUNT(parts); i++) {
		struct reading part =
			read_count(run->files, ROOT_SYS, "%s/ip_discovery/die/0/GC/0/%s", device, parts[i]);

		if (!is_known(part) || part.value > 99)
			return;
		version = version * 100 + (int)part.value;
	}
	identity->gc_major = version / 10000;
	identity->gc_minor = version / 100 % 100;
	for (size_t i = 0; i < COUNT(apu_cores); i++)
		if (apu_cores[i].version == version)
			COPY(identity->arch, apu_cores[i].arch);
}

/* The format of gpu_metrics tells, but on older kernels reading it wakes a card that sleeps. */
static enum device_kind kind_by_metrics(struct run *run, const char *device)
{
	if (!after(read_file(run->files, ROOT_SYS, "%s/power/runtime_status", device).data, "active"))
		return KIND_UNKNOWN;

	struct text metrics = read_file(run->files, ROOT_SYS | FILE_BINARY, "%s/gpu_metrics", device);
	int format = metrics.size >= 4 ? metrics.data[2] : 0;

	if (format == 1)
		return KIND_DISCRETE;
	return format == 2 || format == 3 ? KIND_INTEGRATED : KIND_UNKNOWN;
}

static enum device_kind amdgpu_kind(struct run *run, const char *device, bool apu_core)
{
	/* Hidden on APUs, but absent everywhere before Linux 6.7. */
	if (path_exists(run->files, ROOT_SYS, "%s/board_info", device))
		return KIND_DISCRETE;
	if (apu_core)
		return KIND_INTEGRATED;

	struct names hwmon = read_folder(run->files, run->arena, ROOT_SYS, "%s/hwmon", device);

	if (hwmon.list.count == 0)
		return kind_by_metrics(run, device);

	/* Only an APU has a north-bridge voltage. */
	struct text label =
		read_file(run->files, ROOT_SYS, "%s/hwmon/%s/in1_label", device, hwmon.list.at[0]);

	if (equal(trim(label.data), "vddnb"))
		return KIND_INTEGRATED;
	return reason_from_errno(label.error) == REASON_ABSENT ? KIND_DISCRETE : kind_by_metrics(run, device);
}

void identity_read_kind(struct run *run, const char *device, struct identity *identity)
{
	const char *driver = identity->driver;

	if (equal(driver, "i915") || equal(driver, "xe")) {
		identity->kind = after(identity->address, "0000:00:02.") ? KIND_INTEGRATED : KIND_DISCRETE;
	} else if (equal(driver, "amdgpu")) {
		read_core(run, device, identity);
		identity->kind = amdgpu_kind(run, device, identity->arch[0]);
	} else if (identity->on_pci && (equal(driver, "nvidia") || equal(driver, "nouveau"))) {
		identity->kind = KIND_DISCRETE;
	}
}

/* In pci.ids a vendor starts a line, and its devices follow, each after a tab. */
static const char *find_pci_name(const char *database, const char *pci_id)
{
	char vendor[8], device[8];

	snprintf(vendor, sizeof(vendor), "%.4s ", pci_id);
	snprintf(device, sizeof(device), "\t%.4s ", pci_id + 5);
	for (const char *line = line_after(database, vendor); line && (line = strchr(line, '\n'));) {
		const char *name = after(++line, device);

		if (name)
			return name + strspn(name, " ");
		if (isxdigit((unsigned char)*line))
			break;
	}
	return NULL;
}

static bool answered(struct text text)
{
	return !text.error || reason_from_errno(text.error) == REASON_ABSENT;
}

bool identity_read_name(struct run *run, const char *device, struct identity *identity)
{
	static const char *const databases[] = { "usr/share/misc/pci.ids", "usr/share/hwdata/pci.ids" };

	struct text product = read_file(run->files, ROOT_SYS, "%s/product_name", device);
	bool final = answered(product);

	COPY(identity->name, trim(product.data));
	for (size_t i = 0; i < COUNT(databases) && !identity->name[0] && strlen(identity->pci_id) == 9; i++) {
		struct text database = read_file(run->files, ROOT_FS | FILE_LARGE, "%s", databases[i]);

		copy_line(identity->name, sizeof(identity->name),
			  find_pci_name(database.data, identity->pci_id));
		final &= answered(database);
	}
	return final || identity->name[0];
}

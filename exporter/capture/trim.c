#include "exporter/capture/trim.h"

#include "collectors/base/text.h"
#include "collectors/vulkan_dump.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

void keep_items(struct trimmer *trimmer, const struct note *note, trim_test *test, struct buffer *out)
{
	char end = note->kind == NOTE_LIST ? '/' : '\n';

	for (const char *at = note->data, *stop; *at; at = stop + (*stop == end)) {
		stop = strchrnul(at, end);
		if (test(trimmer, note, arena_copy(trimmer->arena, at, stop - at)))
			buffer_add(out, at, stop - at + (*stop == end));
	}
}

void keep_lines(const char *text, const char *const *starts, struct buffer *out)
{
	for (const char *next; *text; text = next) {
		const char *const *start = starts;

		next = strchrnul(text, '\n');
		next += *next == '\n';
		while (*start && !after(text, *start))
			start++;
		if (*start)
			buffer_add(out, text, next - text);
	}
}

static bool matches_any(const char *const *patterns, const char *text)
{
	while (*patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
		patterns++;
	return *patterns;
}

/* Either half of MODULE.NAME is enough, so that a typo in the other is saved too. */
static void trim_boot_line(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	static const char *const kernel_keys[] = {
		"amdgpu.*", "ttm.*",   "amdttm.*",    "*.gttsize",  "*.page*", "*hugepage*",
		"i915.*",   "xe.*",    "*modeset",    "*iommu",	    "cma",     "mem",
		"cgroup_*", "zswap.*", "swapaccount", "*blacklist", "psi",     NULL,
	};
	/* Only the name of these: another program may take such a parameter, and a secret for its value. */
	static const char *const alike_keys[] = {
		"*ttm*",    "*gpu*",   "amd*", "*gtt*",	    "*vram*",  "i915*",	   "nvidia*",
		"nouveau*", "radeon*", "drm*", "*modeset*", "*iommu*", "*cgroup*", NULL,
	};

	for (const char *word = note->data, *end; *(word += strspn(word, " \t\n")); word = end) {
		bool quoted = false;

		for (end = word; *end && (quoted || !strchr(" \t\n", *end)); end++)
			quoted ^= *end == '"';

		const char *start = word + (*word == '"'),
			   *key = arena_copy(trimmer->arena, start, strcspn(start, "= \t\n"));

		if (end - word == 2 && after(word, "--")) /* the rest is for init */
			break;
		if (matches_any(kernel_keys, key))
			buffer_printf(out, "%s%.*s", out->size ? " " : "", (int)(end - word), word);
		else if (matches_any(alike_keys, key))
			buffer_printf(out, "%s%.*s", out->size ? " " : "", (int)strcspn(key, "\""), key);
	}
	buffer_puts(out, "\n");
}

static bool is_no_serial(const struct trimmer *trimmer, const struct note *note, const char *line)
{
	return !matches_any((const char *[]){ "unique_id*", "hive_id*", "*serial*", "*uuid*", NULL }, line);
}

static void trim_serials(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	keep_items(trimmer, note, is_no_serial, out);
}

static bool is_heap_line(const struct trimmer *trimmer, const struct note *note, const char *line)
{
	static const char *const keys[] = {
		"GPU[0-9]*",	"VkPhysicalDeviceMemoryProperties*",
		"memoryTypes*", "memoryHeaps*",
		"size[ \t=]*",	"budget[ \t=]*",
		"deviceType*",	"*MEMORY_HEAP_DEVICE_LOCAL_BIT*",
		"driverID*",	"renderMinor*",
		"pci[DBF]*=*",	NULL,
	};

	char plain[NAME_MAX_BYTES];

	COPY(plain, line);
	line = skip_bom(strip_escapes(plain));
	return matches_any(keys, line + strspn(line, " \t"));
}

static void trim_vulkan(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	keep_items(trimmer, note, is_heap_line, out);
}

static void trim_nvidia(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	keep_lines(note->data, (const char *[]){ "Device Minor:", NULL }, out);
}

static bool has_pci_id(const struct registry *registry, const char *start)
{
	FOR_EACH (card, registry->cards.list)
		if (after(card->identity.pci_id, start))
			return true;
	FOR_EACH (gpu, registry->pci_gpus.list)
		if (after(gpu->pci_id, start))
			return true;
	return false;
}

/* Not for privacy: the whole list has over a megabyte. */
static void trim_pci_names(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	char vendor[5] = "", id[12];

	for (const char *line = note->data, *end; *line; line = end + (*end == '\n')) {
		end = strchrnul(line, '\n');
		if (*line == '#' || line == end)
			continue;
		if (*line != '\t')
			COPY(vendor, line);
		snprintf(id, sizeof(id), "%s:%.4s", vendor, *line == '\t' ? line + 1 : "");
		if (has_pci_id(trimmer->registry, id))
			buffer_printf(out, "%.*s\n", (int)(end - line), line);
	}
}

static void trim_all(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
}

/* What has no rule, such as a counter in sysfs, is saved whole. A `*` also matches slashes. */
static const struct rule {
	enum note_kind kind;
	const char *pattern;
	trim_function *trim;
} rules[] = {
	{ NOTE_READ, "servers/*", trim_reply },
	{ NOTE_READ, "proc/cmdline", trim_boot_line },
	{ NOTE_READ, "proc/self/mountinfo", trim_mounts },
	{ NOTE_READ, "proc/driver/nvidia/*", trim_nvidia },
	{ NOTE_LIST, "proc/.", trim_pids },
	{ NOTE_READ, "sys/*/properties", trim_serials },
	{ NOTE_READ, "sys/*/uevent", trim_serials },
	{ NOTE_LIST, "sys/fs/cgroup*", trim_cgroups },
	{ NOTE_READ, "*/config.v2.json", trim_docker },
	{ NOTE_READ, "*containers.json", trim_podman },
	{ NOTE_LIST, "var/log/containers", trim_pod_links },
	{ NOTE_READ, "etc/passwd", trim_all }, /* rename_homes() fills it */
	{ NOTE_READ, "*/pci.ids", trim_pci_names },
	{ NOTE_READ, SAVED_VULKAN_DUMP, trim_vulkan },
};

/* The pattern's end is tried first, since fnmatch() is slow and most notes have no rule. */
static bool follows(const struct note *note, const struct rule *rule)
{
	const char *star = strrchr(rule->pattern, '*');

	return rule->kind == note->kind && ends_with(note->path, star ? star + 1 : rule->pattern) &&
	       fnmatch(rule->pattern, note->path, 0) == 0;
}

/* False if nothing of the note is saved, not even its path. */
static bool trim_note(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	const struct rule *rule = rules;

	/* A replay finds nothing there by itself. */
	if (note->error == ENOENT || note->error == ENOTDIR)
		return false;
	if (is_of_process(note) && !equal(note->path, "proc/self/mountinfo"))
		return trim_process(trimmer, note, out);
	while (rule < rules + COUNT(rules) && !follows(note, rule))
		rule++;
	if (rule == rules + COUNT(rules)) {
		buffer_add(out, note->data, note->size);
		return true;
	}
	if (rule->trim == trim_cgroups && !leads_to_workload(trimmer, note->path))
		return false;
	if (rule->trim == trim_docker &&
	    !names_member(trimmer, base_name(arena_copy(trimmer->arena, note->path,
							strrchr(note->path, '/') - note->path))))
		return false;
	if (!note->error)
		rule->trim(trimmer, note, out);
	return true;
}

void trim_notes(const struct roots *roots, const struct registry *registry, const struct notes *read,
		struct notes *kept)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	CLEANUP(buffer_free) struct buffer data = { 0 };
	struct trimmer trimmer = { &arena, roots, registry, read };

	choose_processes(&trimmer);
	index_cgroups(&trimmer);
	FOR_EACH (note, read->list) {
		buffer_clear(&data);
		if (trim_note(&trimmer, note, &data))
			notes_add(kept, ROOT_FS,
				  (struct note){ note->kind, note->error, note->path, data.data, data.size });
		kept->arena.failed |= data.failed;
	}
	rename_homes(&trimmer, kept);
	notes_settle(kept);
	kept->arena.failed |= arena.failed;
}

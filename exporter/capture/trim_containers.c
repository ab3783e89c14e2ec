/* Of the runtimes' files and the cgroup tree, only what names a saved process's workload. */
#include "collectors/base/text.h"
#include "collectors/sweep/containers.h"
#include "exporter/capture/trim.h"

#include <stdlib.h>

#define ID_MIN_DIGITS 12
#define USER_STORE "/.local/share/"

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_start(const void *start, const void *text)
{
	return strncmp(start, *(const char *const *)text, strlen(start));
}

static bool has_text(struct texts texts, const char *text)
{
	return texts.count && bsearch(&text, texts.at, texts.count, sizeof(*texts.at), by_text);
}

static bool has_start(struct texts texts, const char *start)
{
	return texts.count && bsearch(start, texts.at, texts.count, sizeof(*texts.at), by_start);
}

void index_cgroups(struct trimmer *trimmer)
{
	for (const char *at = trimmer->cgroups; (at = strpbrk(at, HEX_DIGITS));) {
		size_t length = strspn(at, HEX_DIGITS);

		if (length >= ID_MIN_DIGITS)
			*PUSH(trimmer->arena, trimmer->ids) = arena_copy(trimmer->arena, at, length);
		at += length;
	}
	FOR_EACH (cgroup, trimmer->registry->sweep.cgroups)
		*PUSH(trimmer->arena, trimmer->folders) = arena_printf(trimmer->arena, "%s/", cgroup->path);
	SORT(trimmer->ids, by_text);
	SORT(trimmer->folders, by_text);
}

bool names_member(const struct trimmer *trimmer, const char *id)
{
	return strspn(id, HEX_DIGITS) >= ID_MIN_DIGITS &&
	       has_start(trimmer->ids, arena_copy(trimmer->arena, id, ID_MIN_DIGITS));
}

/* Releases it. */
static void add_json(json_t *json, struct buffer *out)
{
	char *text = json_dumps(json, 0);

	out->failed |= !text;
	buffer_printf(out, "%s\n", text ?: "");
	free(text);
	json_decref(json);
}

void trim_docker(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	const char *text = note->data;
	json_auto_t *config = next_description(&text);

	add_json(json_pack("{ss?}", "Name", json_string_value(json_object_get(config, "Name"))), out);
}

void trim_podman(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	json_t *kept = json_array();

	for (const char *text = note->data;;) {
		json_auto_t *entry = next_of_podman(&text);
		const char *id = json_string_value(json_object_get(entry, "id"));
		const char *name = json_string_value(json_array_get(json_object_get(entry, "names"), 0));

		if (!id)
			break;
		if (strlen(id) >= ID_MIN_DIGITS && has_start(trimmer->ids, id))
			json_array_append_new(kept, json_pack("{sss[s?]}", "id", id, "names", name));
	}
	add_json(kept, out);
}

static bool is_members_link(const struct trimmer *trimmer, const struct note *note, const char *name)
{
	return names_member(trimmer, (strrchr(name, '-') ?: "-") + 1);
}

void trim_pod_links(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	keep_items(trimmer, note, is_members_link, out);
}

/* A process may be below its workload's cgroup, and then its own cgroup file names the rest of the way. */
bool leads_to_workload(const struct trimmer *trimmer, const char *folder)
{
	const char *path = folder + strlen("sys/fs/cgroup");

	if (has_start(trimmer->folders, arena_printf(trimmer->arena, "%s/", path)))
		return true;
	for (const char *below = path; (below = strchr(below, '/')); below++)
		if (has_text(trimmer->folders, arena_copy(trimmer->arena, path, below + 1 - path)) &&
		    strstr(trimmer->cgroups, below))
			return true;
	return false;
}

static bool is_on_the_way(const struct trimmer *trimmer, const struct note *note, const char *name)
{
	return leads_to_workload(trimmer, arena_printf(trimmer->arena, "%s/%s", note->path, name));
}

void trim_cgroups(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	keep_items(trimmer, note, is_on_the_way, out);
}

/* A rootless runtime keeps its files in a home folder, which is saved as home/UID. */
void rename_homes(const struct trimmer *trimmer, struct notes *kept)
{
	const struct note *users = notes_find(trimmer->read, NOTE_READ, ROOT_FS, "etc/passwd");
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(buffer_free) struct buffer lines = { 0 };
	LIST(struct note) stored = { 0 };
	size_t count = kept->list.count, left = 0;

	if (!users || users->error)
		return;
	FOR_EACH (note, kept->list)
		if (strstr(note->path, USER_STORE))
			*PUSH(trimmer->arena, stored) = *note;
	buffer_puts(&text, users->data);
	for (char *rest = buffer_text(&text); rest;) {
		struct passwd_line user = next_passwd_line(&rest);
		int uid = user.uid;
		size_t before = kept->list.count;

		for (size_t i = 0; uid > 0 && i < stored.count; i++) {
			struct note note = stored.at[i];
			const char *below = after(note.path, user.home);

			if (!below || !after(below, USER_STORE))
				continue;
			note.path = arena_printf(trimmer->arena, "home/%d%s", uid, below);
			notes_add(kept, ROOT_FS, note);
		}
		if (kept->list.count > before)
			buffer_printf(&lines, "%d:x:%d:%d::/home/%d:\n", uid, uid, uid, uid);
	}
	notes_add(kept, ROOT_FS, (struct note){ NOTE_READ, 0, users->path, lines.data, lines.size });
	for (size_t i = 0; i < kept->list.count; i++)
		if (i >= count || after(kept->list.at[i].path, "sys/") ||
		    after(kept->list.at[i].path, "proc/") || !strstr(kept->list.at[i].path, USER_STORE))
			kept->list.at[left++] = kept->list.at[i];
	kept->list.count = left;
	kept->arena.failed |= text.failed || lines.failed;
}

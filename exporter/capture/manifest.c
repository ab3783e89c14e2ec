#include "exporter/capture/manifest.h"

#include "collectors/base/text.h"
#include "exporter/model/snapshot.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define FORMAT_VERSION 1
#define MAX_NOTES 500000
#define MAX_ERRNO 255
#define MAX_WORDS 4

static const char *const kinds[NOTE_KINDS + 1] = { "read", "link", "list", "exists", "access", "timeout" };

bool note_is_file(const struct note *note)
{
	/* Some unpackers skip any name with two dots in a row. */
	if (note->kind != NOTE_READ || note->error || strstr(note->path, ".."))
		return false;
	for (const char *part = note->path;; part++) {
		size_t length = strcspn(part, "/");

		/* An empty first part would lead out of the tree. */
		if (length > NAME_MAX || strspn(part, ".") == length)
			return false;
		for (; *part && *part != '/'; part++)
			if (*part < ' ' || *part > '~') /* archives do not agree on these */
				return false;
		if (!*part)
			return true;
	}
}

static void add_word(struct buffer *out, const char *data, size_t size)
{
	buffer_puts(out, " ");
	for (size_t i = 0; i < size; i++)
		buffer_printf(out, data[i] > ' ' && data[i] <= '~' && data[i] != '%' ? "%c" : "%%%02X",
			      (unsigned char)data[i]);
}

void manifest_write(const struct settings *settings, const struct saved *saved, struct buffer *out)
{
	buffer_printf(out, "capture %d\npage_bytes %lld\n", FORMAT_VERSION,
		      (long long)settings->sources.page_bytes);
	FOR_EACH (item, settings->switches)
		buffer_printf(out, "collector %s %s\n", item->collector->name,
			      collector_enabled(settings, item->collector->name) ? "on" : "off");
	if (applies(saved->hidden))
		buffer_printf(out, "sweep %s %lld\n",
			      saved->blindness == BLIND_NOT ? "ok" : blindness_names[saved->blindness],
			      (long long)saved->hidden.value);
	if (applies(saved->vulkan))
		buffer_printf(out, "vulkaninfo %s %lld\n",
			      is_known(saved->vulkan) ? "ok" : reason_names[saved->vulkan.reason],
			      (long long)saved->vulkan_ran_at);
	FOR_EACH (note, saved->notes.list) {
		if (note_is_file(note))
			continue;
		buffer_puts(out, kinds[note->kind]);
		add_word(out, note->path, strlen(note->path));
		/* By name, as the numbers differ from one processor to another. */
		buffer_printf(out, " %s", note->error ? strerrorname_np(note->error) ?: "EIO" : "ok");
		if (note->size)
			add_word(out, note->data, note->size);
		buffer_puts(out, "\n");
	}
	buffer_puts(out, "end\n");
}

/* In place. Returns the size. */
static size_t unescape(char *word)
{
	size_t size = 0;

	for (const char *at = word; *at; at++) {
		bool escaped = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);

		word[size++] = escaped ? (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at;
		at += escaped ? 2 : 0;
	}
	word[size] = '\0';
	return size;
}

static bool parse_note(struct notes *notes, char **words)
{
	int kind = name_index(kinds, words[0]), error = 0;

	while (error <= MAX_ERRNO && !equal(words[2], error ? strerrorname_np(error) ?: "?" : "ok"))
		error++;
	if (kind < 0 || error > MAX_ERRNO || unescape(words[1]) >= PATH_MAX)
		return false;
	notes_add(notes, ROOT_FS, (struct note){ kind, error, words[1], words[3], unescape(words[3]) });
	return true;
}

static bool parse_line(struct settings *settings, char **words)
{
	struct saved *saved = &settings->saved;
	struct reading number = parse_count(words[equal(words[0], "page_bytes") ? 1 : 2], "");
	bool ok = equal(words[1], "ok");

	if (equal(words[0], "page_bytes")) {
		settings->sources.page_bytes = number.value;
		return is_true(number) && number.value <= GIB;
	}
	if (equal(words[0], "collector")) {
		FOR_EACH (item, settings->switches)
			if (item->choice == CHOICE_UNSET && equal(item->collector->name, words[1]))
				item->choice = equal(words[2], "on") ? CHOICE_YES : CHOICE_NO;
		return equal(words[2], "on") || equal(words[2], "off");
	}
	if (equal(words[0], "sweep")) {
		int blindness = ok ? BLIND_NOT : name_index(blindness_names, words[1]);

		saved->hidden = number;
		saved->blindness = blindness;
		return blindness >= 0 && is_known(number);
	}
	if (equal(words[0], "vulkaninfo")) {
		int reason = ok ? REASON_NONE : name_index(reason_names, words[1]);

		saved->vulkan = unknown(reason);
		saved->vulkan_ran_at = number.value;
		return reason >= REASON_NONE && is_known(number);
	}
	return parse_note(&saved->notes, words);
}

static int parse(struct settings *settings, char *text, struct failure *failure)
{
	bool begun = false;

	for (int number = 1; text; number++) {
		char *line = trim(strsep(&text, "\n")), *words[MAX_WORDS], none[] = "";

		for (size_t i = 0; i < MAX_WORDS; i++)
			words[i] = strsep(&line, " ") ?: none;
		if (!*words[0])
			continue;
		if (!begun) {
			int version = equal(words[0], "capture") ? numbered(words[1], "") : -1;

			if (version > FORMAT_VERSION)
				return refuse(failure,
					      "it has format %d, and this program reads up to %d; use a "
					      "newer " PROGRAM,
					      version, FORMAT_VERSION);
			if (version < 1)
				return refuse(failure, "line %d: expected 'capture' and a version", number);
			begun = true;
		} else if (equal(words[0], "end")) {
			return 0;
		} else if (line || !parse_line(settings, words)) {
			return refuse(failure, "line %d: cannot make sense of this '%.40s' line", number,
				      words[0]);
		}
		if (settings->saved.notes.list.count > MAX_NOTES)
			return refuse(failure, "more than %d lines", MAX_NOTES);
	}
	return refuse(failure, "it has no 'end' line, so the capture is not whole");
}

int manifest_load(struct settings *settings, const char *path, struct failure *failure)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	struct stat status;
	int error = stat(path, &status) < 0 ? errno : 0;

	if (error == ENOENT)
		return 0;
	if (!error && !S_ISREG(status.st_mode))
		return refuse(failure, "%s: it is not a plain file", path);
	error = error ?: -read_path(path, MANIFEST_MAX_BYTES, &text);
	if (error)
		return refuse(failure, "%s: %s", path,
			      error == EFBIG ? "it is larger than 16 MiB" : strerror(error));
	if (parse(settings, (char *)skip_bom(buffer_text(&text)), failure) < 0)
		return refuse(failure, "%s: %s", path, failure->text);
	notes_settle(&settings->saved.notes);
	settings->sources.roots.saved = &settings->saved;
	return settings->saved.notes.arena.failed ? refuse(failure, "%s", strerror(ENOMEM)) : 0;
}

#include "exporter/view/status_sections.h"

#include "collectors/base/text.h"

#include <inttypes.h>

#define ROWS_SHOWN 7
#define PIDS_SHOWN 3
#define PIDS_ROOMY 8
#define MINUTE_SECONDS INT64_C(60)
#define HOUR_SECONDS (60 * MINUTE_SECONDS)
#define DAY_SECONDS (24 * HOUR_SECONDS)

bool has_text(const char *text)
{
	return text && *text;
}

const char *join_words(struct document *doc, const char *list, const char *item)
{
	if (has_text(list) && has_text(item))
		return arena_printf(&doc->arena, "%s, %s", list, item);
	return has_text(list) ? list : item ?: "";
}

const char *span_words(struct document *doc, int64_t seconds)
{
	if (seconds >= 2 * DAY_SECONDS)
		return arena_printf(&doc->arena, "%" PRId64 " days", seconds / DAY_SECONDS);
	if (seconds >= 2 * HOUR_SECONDS)
		return arena_printf(&doc->arena, "%" PRId64 " h", seconds / HOUR_SECONDS);
	if (seconds >= 2 * MINUTE_SECONDS)
		return arena_printf(&doc->arena, "%" PRId64 " min", seconds / MINUTE_SECONDS);
	return arena_printf(&doc->arena, "%" PRId64 " s", seconds);
}

void add_facts(struct document *doc, const char *subject, const struct fact *facts, size_t count)
{
	const struct fact *end = facts + count;
	const char *pairs = "", *labels = "";

	for (const struct fact *fact = facts; fact < end; fact++)
		if (has_text(fact->value.text) && fact->value.tone == TONE_PLAIN)
			pairs = join_words(doc, pairs,
					   arena_printf(&doc->arena, "%s %s", fact->label, fact->value.text));
	if (has_text(pairs))
		add_line(doc, TONE_PLAIN, "%s: %s", subject, pairs);
	for (const struct fact *fact = facts; fact < end; fact++) {
		if (fact->value.tone == TONE_PLAIN)
			continue;
		labels = join_words(doc, labels, fact->label);
		if (fact + 1 < end && equal(fact[1].value.text, fact->value.text))
			continue;
		add_line(doc, fact->value.tone, "%s: %s %s", subject, labels, fact->value.text);
		labels = "";
	}
}

void add_if_unknown(struct document *doc, const char *subject, struct reading reading)
{
	if (is_unknown(reading))
		add_line(doc, TONE_WARN, "%s: %s", subject, reading_cell(doc, reading, "").text);
}

const char *pid_words(struct document *doc, const int *pids, size_t count)
{
	size_t shown = doc->roomy ? PIDS_ROOMY : PIDS_SHOWN;
	const char *list = "";

	for (size_t i = 0; i < count && i < shown; i++)
		list = arena_printf(&doc->arena, "%s%s%d", list, i ? " " : "", pids[i]);
	return count > shown ? arena_printf(&doc->arena, "%s +%zu", list, count - shown) : list;
}

size_t rows_shown(const struct document *doc, size_t count)
{
	/* A note that one row is missing would take that row's place. */
	return doc->roomy || count <= ROWS_SHOWN + 1 ? count : ROWS_SHOWN;
}

struct reading region_use(const struct uses *uses, const char *device, enum region region)
{
	struct reading sum = INAPPLICABLE;

	FOR_EACH (use, *uses)
		if (use->region == region && (!device || equal(use->device ?: "", device)))
			sum = reading_add(sum, use->bytes);
	return sum;
}

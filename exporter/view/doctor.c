#include "exporter/view/doctor.h"

#include "exporter/view/json.h"
#include "exporter/view/status_sections.h"

#define DOCTOR_VERSION 1 /* of the JSON */

size_t count_warnings(const struct snapshot *snapshot)
{
	size_t count = 0;

	FOR_EACH (finding, snapshot->findings)
		count += finding->level <= FINDING_WARNING;
	return count;
}

void describe_collectors(struct document *doc, const struct snapshot *snapshot)
{
	static const enum tone tones[] = {
		[STATE_AVAILABLE] = TONE_GOOD, [STATE_DEGRADED] = TONE_WARN, [STATE_UNAVAILABLE] = TONE_QUIET
	};

	add_title(doc, "Collectors");
	ADD_TABLE(doc, "Collector", "State", "Reason");
	FOR_EACH (collector, snapshot->collectors)
		ADD_ROW(doc, text_cell(TONE_PLAIN, collector->name),
			text_cell(tones[collector->state], state_names[collector->state]),
			text_cell(TONE_PLAIN, collector->reason));
}

void describe_findings(struct document *doc, const struct snapshot *snapshot)
{
	static const enum tone tones[] = {
		[FINDING_CRITICAL] = TONE_BAD, [FINDING_WARNING] = TONE_WARN, [FINDING_INFO] = TONE_QUIET
	};

	add_title(doc, "Findings");
	if (!count_warnings(snapshot))
		add_line(doc, TONE_GOOD, "No warnings.");
	FOR_EACH (finding, snapshot->findings) {
		add_line(doc, tones[finding->level], "%s: %s", level_names[finding->level],
			 join_words(doc, join_words(doc, finding->check, finding->device), finding->subject));
		add_line(doc, TONE_PLAIN, "  %s", finding->evidence ?: "");
		add_line(doc, TONE_PLAIN, "  Remedy: %s", finding->remedy ?: "");
	}
}

/* The parts are the snapshot's own, so the two documents cannot drift apart. */
json_t *doctor_to_json(const struct snapshot *snapshot)
{
	json_t *whole = fields_to_json(fields, snapshot);
	json_t *answer = json_pack("{s:i, s:O*, s:I, s:O, s:O}", "version", DOCTOR_VERSION, "replay_of",
				   json_object_get(whole, "replay_of"), "warnings",
				   (json_int_t)count_warnings(snapshot), "collectors",
				   json_object_get(whole, "collectors"), "findings",
				   json_object_get(whole, "findings"));

	json_decref(whole);
	return answer;
}

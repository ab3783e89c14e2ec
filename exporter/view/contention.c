#include "exporter/view/contention.h"

#include "exporter/view/json.h"
#include "exporter/view/rows.h"
#include "exporter/view/status_sections.h"

/* clang-format off */
#define PARTY(member) \
	OBJECT(contention, member, #member), \
		TEXT(party, server, "server"), \
		TEXT(party, kind, "kind"), \
		TEXT(party, model, "model"), \
	END
#define SPREAD(member, key, places) \
	OBJECT(phase, member, key), \
		VALUE(spread, median, "median", .decimals = (places)), \
		VALUE(spread, min, "min", .decimals = (places)), \
		VALUE(spread, max, "max", .decimals = (places)), \
	END
#define PHASE(member) \
	OBJECT(contention, member, #member), \
		SPREAD(first_token_us, "first_token_seconds", 6), \
		SPREAD(rate_milli, "tokens_per_second", 3), \
		SPREAD(server_rate_milli, "server_tokens_per_second", 3), \
		EACH(phase, trials, "runs"), \
			VALUE(trial, tokens, "tokens"), \
			VALUE(trial, first_token_us, "first_token_seconds", .decimals = 6), \
			VALUE(trial, rate_milli, "tokens_per_second", .decimals = 3), \
			VALUE(trial, server_rate_milli, "server_tokens_per_second", .decimals = 3), \
			VALUE(trial, overlap_percent, "overlap_percent"), \
		END, \
		VALUE(phase, seen.state, "devices_listed", .flag = true), \
		EACH(phase, seen.peaks, "devices"), \
			TEXT(peak, device, "device"), \
			TEXT(peak, name, "name"), \
			VALUE(peak, gtt_used, "gtt_used_bytes"), \
			VALUE(peak, gtt_size, "gtt_size_bytes"), \
			VALUE(peak, queues, "queues"), \
			VALUE(peak, queue_slots, "queue_slots"), \
		END, \
	END

static const struct field contention_fields[] = {
	VALUE(contention, version, "version"),
	PARTY(first),
	PARTY(second),
	BOOL(contention, overlapped, "overlapped"),
	VALUE(contention, rate_loss_permille, "decode_loss_percent", .decimals = 1),
	VALUE(contention, server_rate_loss_permille, "server_decode_loss_percent", .decimals = 1),
	VALUE(contention, first_token_rise_permille, "first_token_rise_percent", .decimals = 1),
	PHASE(alone),
	PHASE(shared),
	END,
};
/* clang-format on */

json_t *contention_to_json(const struct contention *result)
{
	return fields_to_json(contention_fields, result);
}

/* The values count thousandths of the unit. */
static struct cell spread_cell(struct document *doc, struct spread spread, const char *unit)
{
	const char *text = arena_printf(&doc->arena, "%.1f %s", (double)spread.median.value / 1000, unit);

	if (spread.min.value != spread.max.value)
		text = arena_printf(&doc->arena, "%s (%.1f to %.1f)", text, (double)spread.min.value / 1000,
				    (double)spread.max.value / 1000);
	return is_unknown(spread.median) ? text_cell(TONE_WARN, "unknown")
					 : reading_cell(doc, spread.median, text);
}

static void add_measure(struct document *doc, const char *label, struct spread alone, struct spread shared,
			const char *unit, struct reading permille)
{
	const char *loss = arena_printf(&doc->arena, "%.1f%%", (double)permille.value / 10);

	if (applies(alone.median))
		ADD_ROW(doc, text_cell(TONE_PLAIN, label), spread_cell(doc, alone, unit),
			spread_cell(doc, shared, unit),
			is_unknown(permille) ? text_cell(TONE_WARN, "unknown")
					     : reading_cell(doc, permille, loss));
}

static void add_overlap(struct document *doc, const struct phase *shared)
{
	size_t missed = 0;
	int least = 100;

	FOR_EACH (trial, shared->trials) {
		missed += !trial_overlapped(trial);
		least = trial->overlap_percent.value < least ? (int)trial->overlap_percent.value : least;
	}
	if (!missed) {
		add_line(doc, TONE_QUIET,
			 "The second was generating for %d%% of the time, in the run with least overlap.",
			 least);
		return;
	}
	add_line(doc, TONE_WARN, "The two did not overlap in %zu of %zu runs (%d%% at worst, %d%% needed).",
		 missed, shared->trials.count, least, OVERLAP_MIN_PERCENT);
	add_line(doc, TONE_PLAIN, "A server may be queueing requests, or one model evicting the other.");
	add_line(doc, TONE_PLAIN, "If the second is only much slower, raise --tokens.");
}

static void add_peaks(struct document *doc, const char *label, const struct phase *phase)
{
	FOR_EACH (peak, phase->seen.peaks)
		ADD_ROW(doc, text_cell(TONE_PLAIN, label), text_cell(TONE_PLAIN, peak->device),
			size_cell(doc, peak->gtt_used), size_cell(doc, peak->gtt_size),
			count_cell(doc, peak->queues), count_cell(doc, peak->queue_slots));
}

void contention_describe(const struct contention *result, struct document *doc)
{
	const struct phase *alone = &result->alone, *shared = &result->shared;

	add_title(doc, "%s on %s, beside %s on %s", result->first.model, result->first.server,
		  result->second.model, result->second.server);
	ADD_TABLE(doc,
		  alone->trials.count > 1 ? arena_printf(&doc->arena, "Median of %zu", alone->trials.count)
					  : "One run",
		  "Alone", "Shared", ">Loss");
	add_measure(doc, "Time to first token", alone->first_token_us, shared->first_token_us, "ms",
		    result->first_token_rise_permille);
	add_measure(doc, "Decode rate", alone->rate_milli, shared->rate_milli, "tokens/s",
		    result->rate_loss_permille);
	add_measure(doc, "The server's own rate", alone->server_rate_milli, shared->server_rate_milli,
		    "tokens/s", result->server_rate_loss_permille);
	add_overlap(doc, shared);
	add_title(doc, "Peaks on this machine");
	ADD_TABLE(doc, "Phase", "GPU", ">GTT used", ">GTT size", ">Queues", ">Slots");
	add_peaks(doc, "alone", alone);
	add_peaks(doc, "shared", shared);
	add_if_unknown(doc, "GPUs", shared->seen.state);
}

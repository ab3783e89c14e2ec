#include "exporter/contention/result.h"

#include <stdlib.h>

int64_t overlap_percent(struct gap decoding, const struct gaps *second)
{
	int64_t whole = decoding.to_ns - decoding.from_ns, covered = 0;

	FOR_EACH (gap, *second) {
		int64_t from = gap->from_ns > decoding.from_ns ? gap->from_ns : decoding.from_ns;
		int64_t to = gap->to_ns < decoding.to_ns ? gap->to_ns : decoding.to_ns;

		/* A longer silence may be a server that set the second aside. */
		if (to > from && to - from <= whole / 2)
			covered += to - from;
	}
	return whole > 0 ? covered * 100 / whole : 0;
}

bool trial_overlapped(const struct trial *trial)
{
	return trial->overlap_percent.value >= OVERLAP_MIN_PERCENT;
}

static int by_value(const void *a, const void *b)
{
	return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Of one member of every trial. If a trial lacks it, so does the spread. */
static struct spread spread_of(const struct phase *phase, size_t offset)
{
	int64_t values[REPEAT_MAX];
	size_t count = 0;

	FOR_EACH (trial, phase->trials) {
		struct reading reading = *(const struct reading *)((const char *)trial + offset);

		if (!is_known(reading))
			return (struct spread){ reading, reading, reading };
		values[count++] = reading.value;
	}
	if (!count)
		return (struct spread){ 0 };
	qsort(values, count, sizeof(*values), by_value);
	return (struct spread){ known((values[(count - 1) / 2] + values[count / 2]) / 2), known(values[0]),
				known(values[count - 1]) };
}

static void sum_up(struct phase *phase)
{
	phase->first_token_us = spread_of(phase, offsetof(struct trial, first_token_us));
	phase->rate_milli = spread_of(phase, offsetof(struct trial, rate_milli));
	phase->server_rate_milli = spread_of(phase, offsetof(struct trial, server_rate_milli));
}

/* `sign` is 1 for how far the median rose, and -1 for how far it fell. */
static struct reading change_permille(struct spread alone, struct spread shared, int sign)
{
	if (!is_known(alone.median) || !is_known(shared.median))
		return is_known(alone.median) ? shared.median : alone.median;
	if (!alone.median.value)
		return unknown(REASON_IMPLAUSIBLE);
	return known(sign * (shared.median.value - alone.median.value) * 1000 / alone.median.value);
}

void contention_conclude(struct contention *result)
{
	struct phase *alone = &result->alone, *shared = &result->shared;

	result->version = known(CONTENTION_VERSION);
	result->overlapped = true;
	FOR_EACH (trial, shared->trials) {
		if (trial_overlapped(trial))
			continue;
		result->overlapped = false;
		trial->first_token_us = trial->rate_milli = unknown(REASON_INCOMPLETE);
		if (applies(trial->server_rate_milli))
			trial->server_rate_milli = unknown(REASON_INCOMPLETE);
	}
	sum_up(alone);
	sum_up(shared);
	result->first_token_rise_permille = change_permille(alone->first_token_us, shared->first_token_us, 1);
	result->rate_loss_permille = change_permille(alone->rate_milli, shared->rate_milli, -1);
	result->server_rate_loss_permille =
		change_permille(alone->server_rate_milli, shared->server_rate_milli, -1);
}

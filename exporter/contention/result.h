/* What the experiment found, and the arithmetic on it. Rates are in thousandths of a token a second. */
#pragma once

#include "collectors/base/arena.h"
#include "collectors/base/reading.h"

#define CONTENTION_VERSION 1
#define REPEAT_MAX 100
#define OVERLAP_MIN_PERCENT 75

/* One timed request of the first tenant. */
struct trial {
	struct reading tokens, first_token_us, rate_milli, server_rate_milli;
	struct reading overlap_percent; /* does not apply to one that ran alone */
};

struct spread {
	struct reading median, min, max;
};

struct peak {
	const char *device, *name;
	struct reading gtt_used, gtt_size, queues, queue_slots;
};

struct sightings {
	struct reading state; /* unknown with no GPU, or if they could not be listed */
	LIST(struct peak) peaks;
};

struct phase {
	LIST(struct trial) trials;
	struct spread first_token_us, rate_milli, server_rate_milli;
	struct sightings seen;
};

struct party {
	const char *server, *kind, *model;
};

struct contention {
	struct reading version;
	struct party first, second;
	struct phase alone, shared;
	bool overlapped; /* in every shared trial */
	struct reading first_token_rise_permille, rate_loss_permille, server_rate_loss_permille;
};

/* From one token to the next of the same answer. */
struct gap {
	int64_t from_ns, to_ns;
};

struct gaps {
	struct gap *at;
	size_t count;
};

/* For what part of the first tenant's decoding the second, with these gaps, was generating too. */
int64_t overlap_percent(struct gap decoding, const struct gaps *second);

bool trial_overlapped(const struct trial *trial);

/* Derives the spreads and losses from the trials, and withdraws the figures of any that did not overlap. */
void contention_conclude(struct contention *result);

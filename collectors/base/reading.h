/* A reading is a value, or the reason that there is none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum reason {
	REASON_INAPPLICABLE, /* first, so that a reading nobody filled is never a zero */
	REASON_NONE,
	REASON_NO_DEVICE,
	REASON_NO_DRIVER,
	REASON_ABSENT,
	REASON_UNSUPPORTED,
	REASON_DISABLED,
	REASON_DENIED,
	REASON_MALFORMED,
	REASON_IMPLAUSIBLE,
	REASON_SUSPENDED,
	REASON_TIMEOUT,
	REASON_UNREACHABLE,
	REASON_BAD_RESPONSE,
	REASON_INCOMPLETE,
	REASON_AMBIGUOUS,
	REASON_CONTAINERIZED,
	REASON_COUNT,
};

extern const char *const reason_names[];

struct reading {
	int64_t value; /* meaningful only with REASON_NONE */
	enum reason reason;
};

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Prometheus and JSON carry integers exactly up to here, and no machine has 8 PiB. */
#define READING_MAX (INT64_C(1) << 53)

#define INAPPLICABLE ((struct reading){ 0, REASON_INAPPLICABLE })

static inline struct reading known(int64_t value)
{
	return (struct reading){ value, REASON_NONE };
}

static inline struct reading unknown(enum reason reason)
{
	return (struct reading){ 0, reason };
}

static inline bool is_known(struct reading reading)
{
	return reading.reason == REASON_NONE;
}

/* True of a value that should exist and cannot be had; false of one that does not apply. */
static inline bool is_unknown(struct reading reading)
{
	return reading.reason > REASON_NONE;
}

static inline bool applies(struct reading reading)
{
	return reading.reason != REASON_INAPPLICABLE;
}

static inline bool is_true(struct reading reading)
{
	return is_known(reading) && reading.value != 0;
}

static inline bool is_false(struct reading reading)
{
	return is_known(reading) && reading.value == 0;
}

/* True only if both are known. */
static inline bool exceeds(struct reading a, struct reading b)
{
	return is_known(a) && is_known(b) && a.value > b.value;
}

/* In these three, a term that does not apply takes no part. */
struct reading reading_add(struct reading a, struct reading b);
struct reading reading_less(struct reading a, struct reading b); /* stops at zero */
struct reading reading_min(struct reading a, struct reading b);	 /* of amounts that are never negative */

struct reading reading_times(struct reading reading, int64_t factor);
struct reading reading_at_most(struct reading reading, struct reading bound); /* implausible past the bound */
struct reading reading_optional(struct reading reading); /* absent becomes inapplicable */
enum reason reason_from_errno(int error);

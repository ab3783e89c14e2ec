/* Amounts as people type and read them. */
#pragma once

#include "collectors/base/arena.h"

#include <stdint.h>

struct unit {
	const char *name; /* matched in any letter case; a list of units ends with NULL */
	int64_t factor;
};

/*
 * A decimal number times its unit, exactly, rounded down. Returns 0, -ERANGE past READING_MAX,
 * -EDOM for a comma (1,500 is two different numbers), or -EINVAL.
 */
int amount_parse(const char *text, const struct unit *units, int64_t *amount);

/* 20GiB, 20 GB, 4.7gb, 512M, 20Gi or plain bytes. GB is 10^9; G, Gi and GiB are 2^30. */
int size_parse(const char *text, int64_t *bytes);

/* "7.5 GiB", "512.0 MiB", "0 B". */
const char *size_format(struct arena *arena, int64_t bytes);

#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* In nanoseconds; -1 if there is no such clock. */
static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) < 0 ? -1 : now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t now_ns(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* Rounded up, so that a poll never wakes just short of its deadline. */
static inline int ms_until(int64_t deadline_ns)
{
	int64_t left = deadline_ns - now_ns();

	return left > 0 ? (int)((left + MILLISECOND - 1) / MILLISECOND) : 0;
}

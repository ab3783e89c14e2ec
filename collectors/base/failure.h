/* What was wrong with some input, in words, for the caller to place and log. */
#pragma once

#include "collectors/base/log.h"
#include "collectors/base/reading.h"

struct failure {
	char text[LOG_LINE_BYTES];
};

/* Words a failure and returns -EINVAL. An argument may be the failure's own text. */
int refuse(struct failure *failure, const char *format, ...) PRINTF(2);

/* A size as people type it, or a failure that starts with `subject`. */
int parse_size_of(const char *subject, const char *text, struct reading *size, struct failure *failure);

/* Adds a name to a list of them, "a, b, c", for a failure that tells what is allowed. */
const char *and_name(struct arena *arena, const char *list, const char *name);

/* Lines for stderr. Any thread may write one, and names from outside are safe to pass. */
#pragma once

#include "collectors/base/arena.h"
#include "collectors/base/reading.h"

#define PROGRAM "gpumem_exporter"
#define LOG_LINE_BYTES 2048

enum log_level { LEVEL_ERROR, LEVEL_WARN, LEVEL_INFO, LEVEL_DEBUG };

extern const char *const log_level_names[]; /* ends in NULL */

void log_set_level(enum log_level level); /* before any thread starts */
void log_at(enum log_level level, const char *format, ...) PRINTF(2);

#define log_error(...) log_at(LEVEL_ERROR, __VA_ARGS__)
#define log_warn(...) log_at(LEVEL_WARN, __VA_ARGS__)
#define log_info(...) log_at(LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LEVEL_DEBUG, __VA_ARGS__)

/* What was wrong with some input, in words, for the caller to place and log. */
struct failure {
	char text[LOG_LINE_BYTES];
};

/* Words a failure and returns -EINVAL. An argument may be the failure's own text. */
int refuse(struct failure *failure, const char *format, ...) PRINTF(2);

/* A size as people type it, or a failure that starts with `subject`. */
int parse_size_of(const char *subject, const char *text, struct reading *size, struct failure *failure);

/* Adds a name to a list of them, "a, b, c", for a failure that tells what is allowed. */
const char *and_name(struct arena *arena, const char *list, const char *name);

/* Lines for stderr. Any thread may write one, and names from outside are safe to pass. */
#pragma once

#include "collectors/base/arena.h"

#define PROGRAM "gpumem_exporter"
#define LOG_LINE_BYTES 2048

enum log_level { LEVEL_ERROR, LEVEL_WARN, LEVEL_INFO, LEVEL_DEBUG };

extern const char *const log_level_names[]; /* ends in NULL */

void log_set_level(enum log_level level); /* before any thread starts */
void log_at(enum log_level level, const char *format, ...) PRINTF(2);

#define log_error(...) log_at(LEVEL_ERROR, __VA_ARGS__)
#define log_warn(...) log_at(LEVEL_WARN, __VA_ARGS__)
#define log_info(...) log_at(LEVEL_INFO, __VA_ARGS__)

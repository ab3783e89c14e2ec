/* What the suites share. Each test has its own process, arena and empty working folder. */
#pragma once

#include "collectors/base/source.h"
#include "collectors/base/text.h"

#include <check.h>

#define ADD_TABLE(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT(table))

/* Initialisers, for tables of readings. */
#define IS(amount)                                                                                           \
	{                                                                                                    \
		.value = (amount), .reason = REASON_NONE                                                     \
	}
#define WHY(name)                                                                                            \
	{                                                                                                    \
		.reason = REASON_##name                                                                      \
	}

#define assert_reading(actual, expected) ck_assert_str_eq(reading_words(actual), reading_words(expected))
#define assert_known(actual, value) assert_reading(actual, known(value))
#define assert_reason(actual, name) assert_reading(actual, unknown(REASON_##name))
#define assert_holds(text, part) ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

extern struct arena scratch;

const char *reading_words(struct reading reading);
const char *repeated(const char *text, size_t times);

/* These make any missing folders, and replace a file by renaming, as a new inode. */
void put_bytes(const char *path, const void *data, size_t size);
void put(const char *path, const char *text);

/* A run whose roots are the working folder. */
struct run *tree_run(void);

void base_tests(TCase *tests);
void files_tests(TCase *tests);
void collector_tests(TCase *tests);
void sensor_tests(TCase *tests);
void cgroup_tests(TCase *tests);
void vulkan_dump_tests(TCase *tests);
void config_tests(TCase *tests);
void options_tests(TCase *tests);
void negotiation_tests(TCase *tests);
void model_tests(TCase *tests);
void fit_tests(TCase *tests);
void privileges_tests(TCase *tests);
void discovery_tests(TCase *tests);

#include "collectors/base/size.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define FFFD "\xef\xbf\xbd"

static const struct {
	struct reading a, b, sum, difference, least;
} pairs[] = {
	{ IS(7), IS(3), IS(10), IS(4), IS(3) },
	{ IS(3), IS(7), IS(10), IS(0), IS(3) },
	{ IS(7), WHY(DENIED), WHY(DENIED), WHY(DENIED), WHY(DENIED) },
	{ WHY(TIMEOUT), IS(7), WHY(TIMEOUT), WHY(TIMEOUT), WHY(TIMEOUT) },
	{ WHY(TIMEOUT), WHY(DENIED), WHY(TIMEOUT), WHY(TIMEOUT), WHY(TIMEOUT) },
	{ IS(0), WHY(DENIED), WHY(DENIED), IS(0), IS(0) }, /* the same whatever the missing value is */
	{ IS(7), WHY(INAPPLICABLE), IS(7), IS(7), IS(7) },
	{ WHY(INAPPLICABLE), IS(7), IS(7), WHY(INAPPLICABLE), IS(7) },
	{ IS(READING_MAX), IS(1), WHY(IMPLAUSIBLE), IS(READING_MAX - 1), IS(1) },
};

START_TEST(arithmetic_carries_reasons)
{
	assert_reading(reading_add(pairs[_i].a, pairs[_i].b), pairs[_i].sum);
	assert_reading(reading_less(pairs[_i].a, pairs[_i].b), pairs[_i].difference);
	assert_reading(reading_min(pairs[_i].a, pairs[_i].b), pairs[_i].least);
}

START_TEST(readings_are_bounded_and_never_zero_by_default)
{
	ck_assert(!is_known((struct reading){ 0 }));
	assert_reason(reading_times(known(READING_MAX), 4096), IMPLAUSIBLE);
	assert_reason(reading_at_most(known(5), known(4)), IMPLAUSIBLE);
	assert_known(reading_at_most(known(5), unknown(REASON_DENIED)), 5);
	assert_reason(unreadable(EPERM), DENIED);
	for (int reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
		ck_assert_int_eq(name_index(reason_names, reason_names[reason]), reason);
}

static const struct {
	const char *text;
	struct reading count;
} counts[] = {
	{ "8074977280\n", IS(8074977280) },
	{ " 0 \r\n", IS(0) },
	{ "9007199254740992", IS(READING_MAX) },
	{ "9007199254740993", WHY(IMPLAUSIBLE) },
	{ "184467440737095516150", WHY(IMPLAUSIBLE) },
	{ "", WHY(MALFORMED) },
	{ "-1", WHY(MALFORMED) },
	{ "0x10", WHY(MALFORMED) },
	{ "1.5", WHY(MALFORMED) },
	{ "1 2", WHY(MALFORMED) },
	{ NULL, WHY(ABSENT) },
};

START_TEST(counts_are_whole_decimal_lines)
{
	assert_reading(parse_count(counts[_i].text, ""), counts[_i].count);
}

START_TEST(keys_match_at_the_start_of_a_line)
{
	const char *text = "SwapCached: 1 kB\nCached:\t 2 kB\nOdd: 3 MB\n";

	assert_known(parse_kib(text, "Cached:"), 2048);
	assert_reason(parse_kib(text, "Odd:"), MALFORMED);
	assert_reason(parse_kib(text, "Free:"), ABSENT);
	ck_assert_int_eq(numbered("card10", "card"), 10);
	ck_assert_int_eq(numbered("card1-DP-1", "card"), -1);
	ck_assert_int_eq(numbered("card", "card"), -1);
}

static const char *const names[][2] = {
	{ "qwen \"3\"\n\xc3\xa9\xf0\x9f\x98\x80", "qwen \"3\"\n\xc3\xa9\xf0\x9f\x98\x80" },
	{ "\x1b[2J", FFFD "[2J" },
	{ "\xc2\x9b", FFFD FFFD },	    /* a C1 control */
	{ "\xc0\xaf", FFFD FFFD },	    /* overlong */
	{ "\xed\xa0\x80", FFFD FFFD FFFD }, /* a surrogate */
	{ "cut\xe2\x82", "cut" FFFD FFFD },
};

START_TEST(names_become_harmless_utf8)
{
	ck_assert_str_eq(clean_name(&scratch, names[_i][0]), names[_i][1]);
}

START_TEST(long_names_are_cut_between_characters)
{
	ck_assert_str_eq(clean_name(&scratch, repeated("\xc3\xa9", 500)), repeated("\xc3\xa9", 127));
}

START_TEST(lists_keep_their_items_across_growth_and_resets)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	for (int round = 0; round < 3; round++) {
		LIST(int) list = { 0 };
		int expected = 0;

		for (int i = 0; i < 1000; i++) {
			int *item = PUSH(&arena, list);

			ck_assert_int_eq(*item, 0);
			*item = i;
		}
		FOR_EACH (item, list)
			ck_assert_int_eq(*item, expected++);
		ck_assert_int_eq(expected, 1000);
		arena_reset(&arena);
	}
}

START_TEST(buffers_grow)
{
	CLEANUP(buffer_free) struct buffer buffer = { 0 };

	ck_assert_str_eq(buffer_text(&buffer), "");
	for (int i = 0; i < 300; i++)
		buffer_printf(&buffer, "%d;", 7);
	ck_assert_str_eq(buffer_text(&buffer), repeated("7;", 300));
}

static const struct {
	const char *text;
	int64_t bytes_or_error;
} sizes[] = {
	{ "20GiB", 20 * GIB },	  { " 20 GB ", 20000000000 },
	{ "4.7gb", 4700000000 },  { "512M", 512 * MIB },
	{ "20Gi", 20 * GIB },	  { ".5g", 512 * MIB },
	{ "4096", 4096 },	  { "0", 0 },
	{ "8192T", READING_MAX }, { "0.99999999999999999999999G", GIB - 1 },
	{ "8192.1T", -ERANGE },	  { "99999999999999999999", -ERANGE },
	{ "1,5G", -EDOM },	  { "7.5", -EINVAL },
	{ "", -EINVAL },	  { ".G", -EINVAL },
	{ "-1G", -EINVAL },	  { "1e3", -EINVAL },
	{ "1G 2", -EINVAL },	  { "1.2.3G", -EINVAL },
};

START_TEST(sizes_parse_as_typed)
{
	int64_t bytes = -1;
	int error = size_parse(sizes[_i].text, &bytes);

	ck_assert_int_eq(error ?: bytes, sizes[_i].bytes_or_error);
}

START_TEST(sizes_print_in_the_unit_that_fits)
{
	ck_assert_str_eq(size_format(&scratch, 0), "0 B");
	ck_assert_str_eq(size_format(&scratch, 1023), "1023 B");
	ck_assert_str_eq(size_format(&scratch, 512 * MIB), "512.0 MiB");
	ck_assert_str_eq(size_format(&scratch, GIB - 1), "1.0 GiB");
	ck_assert_str_eq(size_format(&scratch, 8074977280), "7.5 GiB");
	ck_assert_str_eq(size_format(&scratch, INT64_MAX), "8.0 EiB");
}

void base_tests(TCase *tests)
{
	ADD_TABLE(tests, arithmetic_carries_reasons, pairs);
	tcase_add_test(tests, readings_are_bounded_and_never_zero_by_default);
	ADD_TABLE(tests, counts_are_whole_decimal_lines, counts);
	tcase_add_test(tests, keys_match_at_the_start_of_a_line);
	ADD_TABLE(tests, names_become_harmless_utf8, names);
	tcase_add_test(tests, long_names_are_cut_between_characters);
	tcase_add_test(tests, lists_keep_their_items_across_growth_and_resets);
	tcase_add_test(tests, buffers_grow);
	ADD_TABLE(tests, sizes_parse_as_typed, sizes);
	tcase_add_test(tests, sizes_print_in_the_unit_that_fits);
}

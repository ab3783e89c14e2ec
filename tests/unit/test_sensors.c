#include "tests/unit/unit.h"

#include "collectors/autosuspend.h"
#include "collectors/base/clock.h"
#include "collectors/gpu_metrics.h"

#include <stdlib.h>

#define DELAY (5 * SECOND)

/* How many seconds of an hour a card is awake for. Its last user leaves at the start. */
static int64_t seconds_awake(int64_t interval, int busy_percent)
{
	struct activity activity = { 0 };
	int64_t start = SECOND, touched = start;

	for (int64_t now = start; now - touched <= DELAY && now < 3600 * SECOND; now += interval) {
		if (awake_by_itself(&activity, now, DELAY, known(GIB))) {
			note_sensor_read(&activity, now, known(busy_percent));
			touched = now;
		}
	}
	return (touched + DELAY - start) / SECOND;
}

START_TEST(an_idle_card_falls_asleep_at_any_scrape_interval)
{
	for (int64_t interval = SECOND / 4; interval <= 20 * SECOND; interval += SECOND / 4) {
		ck_assert_int_eq(seconds_awake(interval, 0), 5);
		ck_assert_int_le(seconds_awake(interval, 100), 300 + 5); /* its load figure is stuck */
	}
}
END_TEST

START_TEST(a_card_with_a_display_is_read_at_every_ten_second_scrape)
{
	struct activity activity = { 0 };

	for (int64_t now = SECOND; now < 600 * SECOND; now += 10 * SECOND - 100 * MILLISECOND) {
		ck_assert(awake_by_itself(&activity, now, DELAY, known(GIB)));
		note_sensor_read(&activity, now, known(0));
	}
}
END_TEST

/* Each table has an allocation of its exact size, so that the sanitizer sees a read past it. */
START_TEST(a_table_decodes_only_at_its_own_size)
{
	static const size_t sizes[4][5] = { [1][3] = 120, [2] = { 0, 120, 128, 152, 168 }, [3][0] = 264 };

	for (size_t size = 4; size < 300; size++) {
		uint8_t *table = calloc(1, size);

		ck_assert(table);
		for (size_t version = 0; version < 20; version++) {
			size_t format = version / 5, revision = version % 5, due = sizes[format][revision];

			table[0] = size & 0xff;
			table[1] = size >> 8;
			table[2] = format;
			table[3] = revision;
			ck_assert_int_eq(gpu_metrics_decode(table, size).table.reason,
					 size == due ? REASON_NONE
					 : due	     ? REASON_MALFORMED
						     : REASON_UNSUPPORTED);
			assert_reason(gpu_metrics_decode(table, size - 1).table, MALFORMED);
		}
		free(table);
	}
}
END_TEST

void sensor_tests(TCase *tests)
{
	tcase_add_test(tests, an_idle_card_falls_asleep_at_any_scrape_interval);
	tcase_add_test(tests, a_card_with_a_display_is_read_at_every_ten_second_scrape);
	tcase_add_test(tests, a_table_decodes_only_at_its_own_size);
}

#include "collectors/base/clock.h"
#include "exporter/http/negotiation.h"
#include "tests/unit/unit.h"

#define OPENMETRICS "application/openmetrics-text"

static struct preferences header(const char *name, const char *value)
{
	struct preferences preferences = { 0 };

	preferences_add(&preferences, name, value);
	return preferences;
}

static const struct {
	const char *accept;
	enum format format;
} formats[] = {
	{ "", FORMAT_TEXT },
	{ "*/*", FORMAT_TEXT },
	{ ";;,q=,=,\"", FORMAT_TEXT },
	{ OPENMETRICS, FORMAT_OPENMETRICS },
	{ OPENMETRICS "x", FORMAT_TEXT },
	{ " Application/OpenMetrics-Text ; Version=\"1.0.0\" ; Q=0.001 ", FORMAT_OPENMETRICS },
	{ OPENMETRICS ";version=0.0.1", FORMAT_TEXT },
	{ OPENMETRICS ";q=0", FORMAT_TEXT },
	{ OPENMETRICS ";q=1.5", FORMAT_TEXT },
	{ OPENMETRICS ";q=-1", FORMAT_TEXT },
	{ OPENMETRICS ";q=high", FORMAT_TEXT },
	{ "*/*," OPENMETRICS, FORMAT_OPENMETRICS },
	{ "*/*," OPENMETRICS ";q=0.9", FORMAT_TEXT },
	{ "*/*,text/plain;q=0.1," OPENMETRICS ";q=0.2", FORMAT_OPENMETRICS },
	{ "text/plain;q=0.25," OPENMETRICS ";q=0.3," OPENMETRICS ";q=0.1", FORMAT_OPENMETRICS },
	{ "text/plain;version=1.0.0," OPENMETRICS ";q=0.1", FORMAT_OPENMETRICS },
	{ "text/plain;version=0.0.4;q=0.5," OPENMETRICS ";version=1.0.0;q=0.4", FORMAT_TEXT },
};

START_TEST(accept_picks_the_format)
{
	struct preferences preferences = header("accept", formats[_i].accept);

	ck_assert_int_eq(preferred_format(&preferences), formats[_i].format);
}
END_TEST

static const struct {
	const char *accept;
	bool gzip;
} codings[] = {
	{ "", false },	       { "gzip", true },	{ "br, GZIP;q=0.5", true },
	{ "x-gzip", true },    { "gzipped", false },	{ "gzip;q=0.000", false },
	{ "*", true },	       { "gzip;q=0,*", false }, { "*;q=0,gzip", true },
	{ "identity", false },
};

START_TEST(accept_encoding_allows_gzip)
{
	struct preferences preferences = header("Accept-Encoding", codings[_i].accept);

	ck_assert_int_eq(accepts_gzip(&preferences), codings[_i].gzip);
}
END_TEST

START_TEST(an_overlong_item_is_skipped_whole)
{
	const char *longest = arena_printf(&scratch, "gzip%s", repeated(" ", MAX_LIST_ITEM_BYTES - 4));
	struct preferences fits = header("Accept-Encoding", longest);
	struct preferences refusal = header("Accept-Encoding", arena_printf(&scratch, "%s;q=0", longest));
	struct preferences followed = header("Accept-Encoding", arena_printf(&scratch, "%s ,*", longest));

	ck_assert(accepts_gzip(&fits));
	ck_assert(!accepts_gzip(&refusal));
	ck_assert(accepts_gzip(&followed));
}
END_TEST

static const struct {
	const char *seconds;
	int64_t longest_ms, timeout_ms;
} timeouts[] = {
	{ "1", 2000, 900 },
	{ "1.500000", 2000, 1350 },
	{ "10", 2000, 2000 },
	{ "0.001", 2000, 50 },
	{ "0.001", 20, 20 },
	{ "0", 2000, 2000 },
	{ "-1", 2000, 2000 },
	{ "nan", 2000, 2000 },
	{ "", 2000, 2000 },
	{ "1s", 2000, 2000 },
	{ "99999999999999999999", 2000, 2000 },
};

START_TEST(the_timeout_header_only_shortens)
{
	struct preferences preferences = header("X-Prometheus-Scrape-Timeout-Seconds", timeouts[_i].seconds);

	ck_assert_int_eq(preferred_timeout_ns(&preferences, timeouts[_i].longest_ms * MILLISECOND),
			 timeouts[_i].timeout_ms * MILLISECOND);
}
END_TEST

void negotiation_tests(TCase *tests)
{
	ADD_TABLE(tests, accept_picks_the_format, formats);
	ADD_TABLE(tests, accept_encoding_allows_gzip, codings);
	tcase_add_test(tests, an_overlong_item_is_skipped_whole);
	ADD_TABLE(tests, the_timeout_header_only_shortens, timeouts);
}

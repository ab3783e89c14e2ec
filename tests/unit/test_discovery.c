#include "exporter/discovery.h"
#include "exporter/options.h"
#include "tests/unit/unit.h"

START_TEST(a_server_that_has_gone_lingers_and_is_then_dropped)
{
	static struct settings settings;
	static struct discovery discovery;
	struct failure failure;
	struct sweep sweep = { 0 };

	ck_assert_int_eq(options_parse(&settings, 2, (char *[]){ "program", "--replay=." }, &failure), 0);
	PUSH(&scratch, sweep.cgroups)->kind = WORKLOAD_SERVICE;
	*PUSH(&scratch, sweep.processes) = (struct process_record){
		.pid = 7, .server_kind = "ollama", .door = { REACH_LOOPBACK, 11434, "::1" }
	};
	discovery_update(&discovery, &settings, &sweep, 100);
	ck_assert_uint_eq(discovery.count, 1);
	ck_assert_str_eq(discovery.at[0]->config.url, "http://[::1]:11434");

	sweep.processes.count = 0;
	discovery_update(&discovery, &settings, &sweep, 100 + LINGER_NS - 1);
	ck_assert_uint_eq(discovery.count, 1);
	ck_assert_int_eq(discovery.at[0]->config.pid, 0);
	discovery_update(&discovery, &settings, &sweep, 100 + LINGER_NS);
	ck_assert_uint_eq(discovery.count, 0);
}

void discovery_tests(TCase *tests)
{
	tcase_add_test(tests, a_server_that_has_gone_lingers_and_is_then_dropped);
}

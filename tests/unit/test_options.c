#include "collectors/base/clock.h"
#include "exporter/commands/commands.h"
#include "exporter/options.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdio.h>

static struct settings settings;
static struct failure failure;

static int parse(const char *line)
{
	char *rest = (char *)arena_string(&scratch, line), *argv[16] = { PROGRAM };
	int argc = 1;

	while (rest && *rest)
		argv[argc++] = strsep(&rest, " ");
	options_free(&settings);
	return options_parse(&settings, argc, argv, &failure);
}

START_TEST(the_default_is_to_serve_this_machine_on_loopback)
{
	ck_assert_int_eq(parse(""), 0);
	ck_assert_str_eq(settings.command->name, "serve");
	ck_assert_str_eq(settings.listen_address, "127.0.0.1:10488");
	ck_assert_str_eq(settings.sources.roots.path[ROOT_SYS], "/sys");
	ck_assert_ptr_null(settings.sources.roots.path[ROOT_REPLIES]);
	ck_assert_int_eq(settings.timeout_ns, SECOND);
	ck_assert(!settings.sources.one_shot);
	ck_assert(collector_enabled(&settings, "drm") && collector_enabled(&settings, "ollama"));
	ck_assert(!collector_enabled(&settings, "vulkaninfo"));
}

START_TEST(flags_take_values_either_way)
{
	ck_assert_int_eq(parse("status --scrape.timeout 1.5s --json --no-collector.kfd"), 0);
	ck_assert_int_eq(settings.timeout_ns, 1500 * MILLISECOND);
	ck_assert(settings.json && settings.sources.one_shot && !collector_enabled(&settings, "kfd"));
	ck_assert_int_eq(parse("status --scrape.timeout=500ms --watch"), 0);
	ck_assert_int_eq(settings.timeout_ns, 500 * MILLISECOND);
	ck_assert(!settings.sources.one_shot);
}

START_TEST(a_dump_turns_its_collector_on_unless_told_otherwise)
{
	ck_assert_int_eq(parse("--collector.vulkaninfo.file=dump"), 0);
	ck_assert(collector_enabled(&settings, "vulkaninfo"));
	ck_assert_int_eq(parse("--no-collector.vulkaninfo --collector.vulkaninfo.file=dump"), 0);
	ck_assert(!collector_enabled(&settings, "vulkaninfo"));
}

START_TEST(rootfs_moves_only_defaults)
{
	put("host/file", "");
	ck_assert_int_eq(parse("--path.procfs=. --path.rootfs=host/"), 0);
	ck_assert_str_eq(settings.sources.roots.path[ROOT_SYS], "host/sys");
	ck_assert_str_eq(settings.sources.roots.path[ROOT_PROC], ".");
}

START_TEST(a_replay_brings_its_configuration)
{
	put("saved/config.yaml", "servers: [{kind: ollama, url: first}]");
	put("other.yaml", "");
	ck_assert_int_eq(parse("--server ollama=second --replay saved"), 0);
	ck_assert_str_eq(settings.sources.roots.path[ROOT_REPLIES], "saved/servers");
	ck_assert_uint_eq(settings.config.servers.count, 2);
	ck_assert_str_eq(settings.config.servers.at[1].name, "ollama-2");
	ck_assert_str_eq(settings.config.servers.at[1].url, "http://second");
	ck_assert_int_eq(parse("--replay saved --config.file other.yaml"), 0);
	ck_assert_uint_eq(settings.config.servers.count, 0);
}

static const char *const bad_calls[][2] = {
	{ "stats", "unknown command 'stats'" },
	{ "--bogus=1", "unknown flag --bogus" },
	{ "-x", "unknown flag '-x'" },
	{ "--replay=. status", "the command comes first" },
	{ "status extra", "unexpected argument 'extra'" },
	{ "metrics --json", "--json is a flag of 'status'" },
	{ "status --json=yes", "--json takes no value" },
	{ "status --json --watch", "--json cannot go with --watch" },
	{ "status --replay --json", "--replay needs a value" },
	{ "--config.file", "--config.file needs a value" },
	{ "--config.file=gone", "gone: No such file" },
	{ "--path.sysfs=gone", "--path.sysfs: gone: No such file" },
	{ "--replay=. --path.sysfs=.", "--replay sets every path" },
	{ "--no-collector.gpu", "unknown collector 'gpu' (known: drm" },
	{ "--collector.kfd=false", "use --collector.kfd or --no-collector.kfd" },
	{ "--scrape.timeout=2", "not a duration" },
	{ "--scrape.timeout=0s", "not between" },
	{ "--scrape.timeout=99999999999999999s", "not between" },
	{ "--log.level=loud", "'loud' is not one of" },
	{ "--server=vlm=gpu", "--server: unknown server kind 'vlm'" },
};

START_TEST(bad_calls_name_their_cause)
{
	ck_assert_int_eq(parse(bad_calls[_i][0]), -EINVAL);
	assert_holds(failure.text, bad_calls[_i][1]);
}

START_TEST(a_log_line_is_one_harmless_line)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	ck_assert_ptr_nonnull(freopen("log", "w", stderr));
	log_at(LEVEL_DEBUG, "hidden");
	log_warn("%s", "a\n\x1b[2J\xc2\x9b \xc3\xa9");
	ck_assert_int_eq(read_path("log", KIB, &text), 0);
	ck_assert_str_eq(buffer_text(&text), "gpumem_exporter: a??[2J?? \xc3\xa9\n");
}

void options_tests(TCase *tests)
{
	tcase_add_test(tests, the_default_is_to_serve_this_machine_on_loopback);
	tcase_add_test(tests, flags_take_values_either_way);
	tcase_add_test(tests, a_dump_turns_its_collector_on_unless_told_otherwise);
	tcase_add_test(tests, rootfs_moves_only_defaults);
	tcase_add_test(tests, a_replay_brings_its_configuration);
	ADD_TABLE(tests, bad_calls_name_their_cause, bad_calls);
	tcase_add_test(tests, a_log_line_is_one_harmless_line);
}

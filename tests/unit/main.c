/* CK_RUN_SUITE=NAME runs one suite. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
	const char *name;
	void (*add)(TCase *tests);
} suites[] = {
	{ "base", base_tests },		  { "files", files_tests },	{ "collectors", collector_tests },
	{ "sensors", sensor_tests },	  { "cgroups", cgroup_tests },	{ "vulkan_dump", vulkan_dump_tests },
	{ "config", config_tests },	  { "options", options_tests }, { "negotiation", negotiation_tests },
	{ "model", model_tests },	  { "fit", fit_tests },		{ "privileges", privileges_tests },
	{ "discovery", discovery_tests },
};

struct arena scratch;
static const char *top;

const char *reading_words(struct reading reading)
{
	if (is_known(reading))
		return arena_printf(&scratch, "%" PRId64, reading.value);
	return applies(reading) ? reason_names[reading.reason] : "inapplicable";
}

const char *repeated(const char *text, size_t times)
{
	size_t length = strlen(text);
	char *all = arena_alloc(&scratch, length * times + 1);

	for (size_t i = 0; i < times; i++)
		memcpy(all + i * length, text, length + 1);
	return all;
}

void put_bytes(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(".new", "we");

	ck_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
		mkdir(arena_copy(&scratch, path, slash - path), 0700);
	ck_assert_int_eq(rename(".new", path), 0);
}

void put(const char *path, const char *text)
{
	put_bytes(path, text, strlen(text));
}

struct run *tree_run(void)
{
	static struct source_options options = { .page_bytes = 4096 };
	static struct reader reader = { .roots = &options.roots };
	static struct run run = { .options = &options, .files = &reader, .arena = &scratch, .card = "card1" };

	memcpy(options.roots.path, root_folders, sizeof(root_folders));
	ck_assert_int_eq(roots_open(&options.roots), 0);
	return &run;
}

static void enter_new_folder(void)
{
	char *folder = (char *)arena_printf(&scratch, "%s/XXXXXX", top);

	ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int main(void)
{
	SRunner *runner = srunner_create(NULL);

	top = mkdtemp((char *)arena_printf(&scratch, "%s/gpumem-unit-XXXXXX", getenv("TMPDIR") ?: "/tmp"));
	if (!top) {
		perror("cannot make a temporary folder");
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < COUNT(suites); i++) {
		Suite *suite = suite_create(suites[i].name);
		TCase *tests = tcase_create(suites[i].name);

		tcase_add_checked_fixture(tests, enter_new_folder, NULL);
		tcase_set_timeout(tests, 30);
		suites[i].add(tests);
		suite_add_tcase(suite, tests);
		srunner_add_suite(runner, suite);
	}
	srunner_run_all(runner, CK_ENV);

	bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;

	srunner_free(runner);
	nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

#include "tests/unit/unit.h"

#include "collectors/base/tree_watch.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

START_TEST(each_bad_file_has_its_reason)
{
	put_bytes("sys/padded", "42\n\0\0", 5);
	put_bytes("sys/holed", "4\0002\n", 4);
	put("sys/empty", "");
	put("sys/two", "1\n2\n");
	put("sys/huge", repeated("0", FILE_MAX_BYTES + 1));

	struct reader *files = tree_run()->files;

	assert_known(read_count(files, ROOT_SYS, "padded"), 42);
	assert_reason(read_count(files, ROOT_SYS, "holed"), MALFORMED);
	assert_reason(read_count(files, ROOT_SYS, "empty"), MALFORMED);
	assert_reason(read_count(files, ROOT_SYS, "two"), MALFORMED);
	assert_reason(read_count(files, ROOT_SYS, "huge"), MALFORMED);
	assert_reason(read_count(files, ROOT_SYS, "missing"), ABSENT);
	assert_reason(read_count(files, ROOT_PROC, "meminfo"), ABSENT);
	ck_assert_uint_eq(read_file(files, ROOT_SYS | FILE_LARGE, "huge").size, FILE_MAX_BYTES + 1);
	ck_assert_uint_eq(read_file(files, ROOT_SYS | FILE_BINARY, "holed").size, 4);
}

START_TEST(a_path_is_formatted_as_printf_would)
{
	put("sys/a/0/-2147483648/b/007%/10", "1\n");

	struct reader *files = tree_run()->files;
	const char *dots = repeated("./", (PATH_MAX - 2) / 2);

	assert_known(read_count(files, ROOT_SYS, "%s/%d/%d/%s/%03d%%/%d", "a", 0, INT_MIN, "b", 7, 10), 1);
	ck_assert(path_exists(files, ROOT_SYS, "%sa", dots)); /* the longest there can be */
	ck_assert(!path_exists(files, ROOT_SYS, "%sab", dots));
	ck_assert(!path_exists(files, ROOT_SYS, "%sa%03d", dots, 0));
}

START_TEST(a_kept_file_never_goes_stale)
{
	put("sys/used", "1\n");

	struct reader *files = tree_run()->files;

	assert_known(read_count(files, ROOT_SYS | FILE_KEEP, "used"), 1);
	ck_assert_uint_eq(files->kept.count, 1);
	put("sys/used", "2\n");
	assert_known(read_count(files, ROOT_SYS | FILE_KEEP, "used"), 2);

	ck_assert_int_eq(rename("sys", "old"), 0);
	put("sys/used", "3\n");
	tree_check(files->roots);
	assert_known(read_count(files, ROOT_SYS | FILE_KEEP, "used"), 3);

	ck_assert_int_eq(unlink("sys/used"), 0);
	assert_reason(read_count(files, ROOT_SYS | FILE_KEEP, "used"), ABSENT);
}

START_TEST(a_kept_file_is_closed_after_a_round_without_it)
{
	put("sys/used", "1\n");

	struct reader *files = tree_run()->files;

	read_count(files, ROOT_SYS | FILE_KEEP, "used");
	reader_tidy(files);
	ck_assert_uint_eq(files->kept.count, 1);
	reader_tidy(files);
	ck_assert_uint_eq(files->kept.count, 0);
}

START_TEST(folders_and_links_are_read)
{
	for (int i = 0; i < 400; i++) /* more than one call to the kernel returns */
		put(arena_printf(&scratch, "sys/many/entry%d", i), "");
	ck_assert_int_eq(symlink("../nowhere", "sys/link"), 0);

	struct reader *files = tree_run()->files;

	ck_assert_uint_eq(read_folder(files, &scratch, ROOT_SYS, "many").list.count, 400);
	ck_assert_int_eq(read_folder(files, &scratch, ROOT_SYS, "missing").error, ENOENT);
	ck_assert_str_eq(read_link(files, ROOT_SYS, "link").data, "../nowhere");
}

void files_tests(TCase *tests)
{
	tcase_add_test(tests, each_bad_file_has_its_reason);
	tcase_add_test(tests, a_path_is_formatted_as_printf_would);
	tcase_add_test(tests, a_kept_file_never_goes_stale);
	tcase_add_test(tests, a_kept_file_is_closed_after_a_round_without_it);
	tcase_add_test(tests, folders_and_links_are_read);
}

#include "exporter/config.h"
#include "exporter/yaml.h"
#include "tests/unit/unit.h"

#include <errno.h>

#define SERVER "servers:\n- kind: ollama\n  url: gpu\n"

static struct config config;
static struct failure failure;

static int load(const char *text)
{
	put("etc/c.yaml", text);
	return config_load(&config, "etc/c.yaml", &failure);
}

START_TEST(every_key_is_read_in_any_case)
{
	put("etc/token", "secret");
	ck_assert_int_eq(load("Servers:\n- {NAME: \"a\\eb\", Kind: Ollama, url: 'gpu:1/', igpu: No, "
			      "token_file: token, workload: w}"),
			 0);

	const struct server_config *server = config.servers.at;

	ck_assert_str_eq(server->name, "a\357\277\275b");
	ck_assert_str_eq(server->kind, "ollama");
	ck_assert_str_eq(server->url, "http://gpu:1");
	ck_assert_str_eq(server->token_file, "etc/token");
	ck_assert_str_eq(server->workload, "w");
	ck_assert_int_eq(server->igpu, CHOICE_NO);
}

static const struct {
	const char *text;
	size_t servers;
} good_files[] = {
	{ "", 0 },
	{ "# nothing\n", 0 },
	{ "servers:\n", 0 },
	{ "servers: []", 0 },
	{ "---\n" SERVER "---\n", 1 },
	{ "\xef\xbb\xbfservers:\r\n- kind: ollama\r\n  url: gpu\r\n  igpu: ~\r\n", 1 },
};

START_TEST(good_files_load)
{
	ck_assert_msg(load(good_files[_i].text) == 0, "%s", failure.text);
	ck_assert_uint_eq(config.servers.count, good_files[_i].servers);
}

static const char *const bad_files[][2] = {
	{ "\xef\xbb\xbfservers:\nsrevers:", "etc/c.yaml:2: unknown key 'srevers' (known: servers" },
	{ SERVER "  URL: other", ":4: duplicate key 'URL', first on line 3" },
	{ SERVER "---\nservers:", ":5: a second document" },
	{ SERVER "---\n[", "did not find expected" },
	{ "servers: &a [*a]", ":1: aliases are not supported" },
	{ "[[[[[[[[[[[[[[[[[[[[", ":1: nested more than 16 deep" },
	{ "servers:\n\t- kind: ollama", ":2: found a tab" },
	{ SERVER "  name: caf\xe9 x\n", ":4: invalid trailing UTF-8 octet" },
	{ SERVER "  name: \"a\\0b\"", ":4: text may not hold a NUL" },
	{ SERVER "  name: ''", ":4: name is empty" },
	{ SERVER "  igpu: maybe", ":4: igpu: expected true or false, found 'maybe'" },
	{ SERVER "  token_file: gone", ":4: token_file: cannot read etc/gone: No such file" },
	{ SERVER "  token_file: .", ":4: token_file: etc/. is not a plain file" },
	{ SERVER "  name: a\n- {name: a, kind: ollama, url: gpu}", ":5: duplicate server name 'a'" },
	{ "servers:\n- kind: ollama\n  url:", ":2: 'url' is missing" },
	{ "servers:\n- url: gpu\n  kind: olama", ":3: unknown server kind 'olama' (known: ollama" },
	{ "servers: ollama", ":1: servers: expected a list, found 'ollama'" },
	{ "- servers", ":1: expected keys with values, found a list" },
	{ "servers:\n- name:\302\240a\n  kind: ollama", "line 2 holds a no-break space" },
	{ "[a]: b", ":1: a key must be plain text" },
};

START_TEST(bad_files_name_their_line_and_cause)
{
	ck_assert_int_eq(load(bad_files[_i][0]), -EINVAL);
	assert_holds(failure.text, bad_files[_i][1]);
}

START_TEST(files_are_bounded)
{
	ck_assert_int_eq(load(repeated("#", YAML_MAX_BYTES + 1)), -EINVAL);
	assert_holds(failure.text, "too large");
	ck_assert_int_eq(
		load(arena_printf(&scratch, "servers:\n%s", repeated("- {kind: ollama, url: gpu}\n", 65))),
		-EINVAL);
	assert_holds(failure.text, ":66: more than 64 servers");
}

static const char *const good_urls[][2] = {
	{ "ollama=localhost:11434", "http://localhost:11434" },
	{ "OLLAMA=HTTPS://gpu/llm//", "https://gpu/llm" },
	{ "ollama=[::1]:11434", "http://[::1]:11434" },
};

START_TEST(urls_are_stored_in_one_form)
{
	ck_assert_int_eq(config_add_server(&config, good_urls[_i][0], &failure), 0);
	ck_assert_str_eq(config.servers.at[0].url, good_urls[_i][1]);
}

static const char *const bad_urls[][2] = {
	{ "http://gpu", "KIND=URL" },
	{ "ollama=", "KIND=URL" },
	{ "ollama=file:///tmp/x", "only http and https" },
	{ "ollama=http://me:secret@gpu", "credentials" },
	{ "ollama=me:secret@gpu:x", "credentials" },
	{ "ollama=gpu/?key=secret", "query" },
	{ "ollama=gpu/#a", "fragment" },
	{ "ollama=gpu:99999", "bad URL" },
	{ "ollama=http://", "bad URL" },
	{ "ollama=http:/gpu", "bad URL" },
	{ "ollama=http:///api", "bad URL" },
	{ "ollama=a b", "bad URL" },
};

START_TEST(bad_urls_are_refused_without_their_secrets)
{
	ck_assert_int_eq(config_add_server(&config, bad_urls[_i][0], &failure), -EINVAL);
	assert_holds(failure.text, bad_urls[_i][1]);
	ck_assert_ptr_null(strstr(failure.text, "secret"));
}

START_TEST(default_names_avoid_chosen_ones)
{
	ck_assert_int_eq(load(SERVER "- {kind: ollama, url: b}\n- {kind: ollama, url: c, name: ollama-2}"),
			 0);
	config_name_servers(&config);
	ck_assert_str_eq(config.servers.at[0].name, "ollama");
	ck_assert_str_eq(config.servers.at[1].name, "ollama-3");
	ck_assert_str_eq(config.servers.at[2].name, "ollama-2");
}

void config_tests(TCase *tests)
{
	tcase_add_test(tests, every_key_is_read_in_any_case);
	ADD_TABLE(tests, good_files_load, good_files);
	ADD_TABLE(tests, bad_files_name_their_line_and_cause, bad_files);
	tcase_add_test(tests, files_are_bounded);
	ADD_TABLE(tests, urls_are_stored_in_one_form, good_urls);
	ADD_TABLE(tests, bad_urls_are_refused_without_their_secrets, bad_urls);
	tcase_add_test(tests, default_names_avoid_chosen_ones);
}

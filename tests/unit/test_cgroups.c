#include "collectors/sweep/cgroup_names.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define NEW_ID "f123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define USER "/user.slice/user-1000.slice/user@1000.service"
#define POD "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice"
#define DOCKER_FILE "var/lib/docker/containers/" ID "/config.v2.json"
#define PODMAN_STORE "containers/storage/overlay-containers/"
#define USER_LIST "home/ml/.local/share/" PODMAN_STORE "volatile-containers.json"

extern const struct collector cgroup_collector;

static struct cgroup_record identify(const char *text)
{
	CLEANUP(name_cache_free) struct name_cache cache = { 0 };
	struct cgroup_record cgroup;

	cgroup_identify(tree_run()->files, &cache, text, &cgroup);
	return cgroup;
}

static void put_runtimes(void)
{
	put("etc/passwd", "root:x:0:0::/root:/bin/sh\nshort:x\nml:x:1000:1000::/home/ml:/bin/sh\n");
	put(DOCKER_FILE, "{\"Config\":{\"Name\":\"inner\",\"Env\":[\"KEY=secret\"]},\"Name\":\"/webui\"}");
	put("home/ml/.local/share/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/own-webui\"}");
	put("var/lib/" PODMAN_STORE "containers.json",
	    "[{\"id\":\"1\",\"names\":[\"a\"]},\n {\"id\":\"" ID "\",\"names\":[\"tts\"]}]");
	put(USER_LIST, "[{\"id\":\"" ID "\",\"names\":[\"own-tts\"]}]");
	put("var/log/containers/vllm-0_ai_model-server-" ID ".log", "");
}

/* A process's path is `path` and then `below`. */
static const struct {
	enum workload_kind kind;
	const char *name, *path, *below;
} places[] = {
	{ WORKLOAD_SERVICE, "ollama.service", "/system.slice/ollama.service", "/worker" },
	{ WORKLOAD_SERVICE, "llm@a-b\\x0.service", USER "/app.slice/llm@a\\x2db\\x0.service", "" },
	{ WORKLOAD_CONTAINER, "webui", "/system.slice/docker-" ID ".scope", "/system.slice/inner.service" },
	{ WORKLOAD_CONTAINER, "webui", "/docker/" ID, "/kubepods/pod1/" NEW_ID },
	{ WORKLOAD_CONTAINER, "own-webui", USER "/user.slice/docker-" ID ".scope", "" },
	{ WORKLOAD_CONTAINER, "", "/system.slice/docker-" NEW_ID ".scope", "" },
	{ WORKLOAD_CONTAINER, "tts", "/machine.slice/libpod-" ID ".scope", "/container" },
	{ WORKLOAD_CONTAINER, "own-tts", USER "/user.slice/libpod-" ID ".scope", "/container" },
	{ WORKLOAD_CONTAINER, "own-tts", USER "/user-5.slice/libpod-" ID ".scope", "" },
	{ WORKLOAD_CONTAINER, "", "/user.slice/user-5.slice/libpod-" ID ".scope", "" },
	{ WORKLOAD_CONTAINER, "asr.service", "/system.slice/asr.service/libpod-payload-" ID, "" },
	{ WORKLOAD_CONTAINER, "box", "/lxc.payload.box", "/system.slice/docker-" ID ".scope" },
	{ WORKLOAD_CONTAINER, "101", "/lxc/101", "/ns/system.slice/ollama.service" },
	{ WORKLOAD_CONTAINER, "my-box", "/machine.slice/machine-my\\x2dbox.scope", "/payload" },
	{ WORKLOAD_CONTAINER, "box", "/machine.slice/systemd-nspawn@box.service", "/payload/a.service" },
	{ WORKLOAD_POD, "ai/vllm-0/model-server", POD "/cri-containerd-" ID ".scope", "" },
	{ WORKLOAD_POD, "ai/vllm-0/model-server", POD "/crio-" ID ".scope", "/container" },
	{ WORKLOAD_POD, "ai/vllm-0/model-server", "/kubepods/besteffort/pod1/" ID, "" },
	{ WORKLOAD_POD, "ai/vllm-0/model-server", "/k3s.service/kubepods-pod1.slice:cri-containerd:" ID, "" },
	{ WORKLOAD_POD, "", POD "/crio-" NEW_ID ".scope", "" },
	{ WORKLOAD_PROCESS, "", POD "/crio-conmon-" ID ".scope", "" },
	{ WORKLOAD_PROCESS, "", "/machine.slice/libpod-conmon-" ID ".scope", "" },
	{ WORKLOAD_PROCESS, "", "/", "" },
	{ WORKLOAD_PROCESS, "", "/user.slice/user-1000.slice/session-3.scope", "" },
	{ WORKLOAD_PROCESS, "", USER "/app.slice/app-gnome-firefox-12.scope", "" },
	{ WORKLOAD_PROCESS, "", USER "/app.slice/app-org.kde.konsole@1f.service/tab", "" },
	{ WORKLOAD_PROCESS, "", USER "/session.slice/org.gnome.Shell@wayland.service", "" },
	{ WORKLOAD_PROCESS, "", USER "/app.slice/dbus-:1.2-org.a.B@0.service", "" },
	{ WORKLOAD_PROCESS, "", "/system.slice/run-u12.service", "" },
	{ WORKLOAD_PROCESS, "", "/system.slice/ssh.service", "" },
	{ WORKLOAD_PROCESS, "", "/system.slice/system-serial\\x2dgetty.slice/serial-getty@ttyS0.service",
	  "" },
};

START_TEST(each_place_has_its_workload)
{
	put_runtimes();

	struct cgroup_record cgroup =
		identify(arena_printf(&scratch, "1:net_cls:/\n0::%s%s\n", places[_i].path, places[_i].below));

	assert_known(cgroup.state, 1);
	ck_assert_int_eq(cgroup.kind, places[_i].kind);
	ck_assert_str_eq(cgroup.name, places[_i].name);
	ck_assert_str_eq(cgroup.path, places[_i].path);
}

START_TEST(a_pod_is_named_from_a_link_that_was_cut_short)
{
	const char *pod = repeated("p", 220);

	put(arena_printf(&scratch, "var/log/containers/%s_ai_server-%.20s.log", pod, ID), "");

	struct cgroup_record cgroup = identify("0::" POD "/crio-" ID ".scope\n");

	ck_assert_str_eq(cgroup.namespace, "ai");
	ck_assert_str_eq(cgroup.pod, pod);
	ck_assert_str_eq(cgroup.container, "server");
}

START_TEST(memory_on_v1_is_named_and_unsupported)
{
	struct cgroup_record cgroup =
		identify("4:cpu,memory:/system.slice\n1:name=systemd:/system.slice/a.service\n0::/\n");

	assert_reason(cgroup.state, UNSUPPORTED);
	ck_assert_str_eq(cgroup.name, "a.service");
}

START_TEST(bad_paths_are_not_followed)
{
	const char *texts[] = { "0::/a/../../b.service\n",
				"0::/../a/..\n",
				"0::a.service\n",
				"nonsense\n",
				"0:",
				arena_printf(&scratch, "0::/%s\n", repeated("a", CGROUP_PATH_BYTES - 1)) };

	for (size_t i = 0; i < COUNT(texts); i++) {
		struct cgroup_record cgroup = identify(texts[i]);

		assert_reason(cgroup.state, MALFORMED);
		ck_assert_str_eq(cgroup.path, "");
	}
	assert_reason(identify("").state, ABSENT);
	assert_known(identify(arena_printf(&scratch, "0::/%s\n", repeated("a", CGROUP_PATH_BYTES - 2))).state,
		     1);
}

START_TEST(a_path_outside_our_namespace_is_found_if_unique)
{
	const char *text = "0::/../../kubepods-burstable-pod1_2.slice/crio-" ID ".scope/container\n";

	put_runtimes();
	assert_reason(identify(text).state, CONTAINERIZED);
	ck_assert_str_eq(identify(text).name, "ai/vllm-0/model-server");

	put("sys/fs/cgroup" POD "/crio-" ID ".scope/container/memory.current", "1\n");
	put("sys/fs/cgroup" POD "/crio-" NEW_ID ".scope/container/memory.current", "1\n");
	assert_known(identify(text).state, 1);
	ck_assert_str_eq(identify(text).path, POD "/crio-" ID ".scope");
	assert_reason(identify("0::/../container\n").state, CONTAINERIZED);
	assert_reason(identify("0::/../..\n").state, CONTAINERIZED);
}

START_TEST(a_users_odd_file_gives_no_name)
{
	const char *text = "0::" USER "/libpod-" ID ".scope\n";

	put_runtimes();
	ck_assert_int_eq(rename(USER_LIST, "list"), 0);
	ck_assert_int_eq(symlink("../../../../../../../list", USER_LIST), 0);
	ck_assert_int_eq(access(USER_LIST, R_OK), 0);
	ck_assert_str_eq(identify(text).name, "");

	ck_assert(unlink(USER_LIST) == 0 && mkfifo(USER_LIST, 0600) == 0);
	ck_assert_str_eq(identify(text).name, "");

	put(USER_LIST, "[{\"id\":\"" ID "\",\"names\":[7]},{\"id\":");
	ck_assert_str_eq(identify(text).name, "");

	put(USER_LIST, arena_printf(&scratch, "[{\"id\":\"" ID "\",\"names\":[\"a\"],\"b\":\"%s\"}]",
				    repeated("b", 256 * KIB)));
	ck_assert_str_eq(identify(text).name, "");
}

START_TEST(a_sweep_reads_each_list_once)
{
	CLEANUP(name_cache_free) struct name_cache cache = { 0 };
	struct cgroup_record cgroup;

	put_runtimes();

	struct reader *files = tree_run()->files;

	cgroup_identify(files, &cache, "0::/libpod-" NEW_ID "\n", &cgroup);
	cgroup_identify(files, &cache, "0::/crio-" NEW_ID "\n", &cgroup);
	cgroup_identify(files, &cache, "0::/docker/" ID "\n", &cgroup);
	ck_assert_int_eq(rename("var", "gone"), 0);

	cgroup_identify(files, &cache, "0::/libpod-" ID "\n", &cgroup);
	ck_assert_str_eq(cgroup.name, "tts");
	cgroup_identify(files, &cache, "0::/crio-" ID "\n", &cgroup);
	ck_assert_str_eq(cgroup.pod, "vllm-0");
	cgroup_identify(files, &cache, "0::/docker/" ID "\n", &cgroup);
	ck_assert_str_eq(cgroup.name, "webui");
}

static struct charge charge_of(const char *path)
{
	struct charge charge = { 0 };
	struct run *run = tree_run();

	run->cgroup = path;
	run->state = arena_alloc(&scratch, cgroup_collector.sources->state_size);
	cgroup_collector.sources->read(run, &charge);
	return charge;
}

START_TEST(the_lowest_limit_on_the_path_binds)
{
	put("sys/fs/cgroup/a/b/memory.current", "100\n");
	put("sys/fs/cgroup/a/b/memory.max", "max\n");
	assert_known(charge_of("/a/b").current, 100);
	assert_reason(charge_of("/a/b").limit, INAPPLICABLE);
	ck_assert_uint_eq(charge_of("/a/b").dmem.count, 0);
	assert_reason(charge_of("/gone").current, ABSENT);
	assert_reason(charge_of("/gone").limit, ABSENT);

	put("sys/fs/cgroup/a/b/memory.max", "900\n");
	put("sys/fs/cgroup/a/memory.max", "800\n");
	assert_known(charge_of("/a/b").limit, 800);
	put("sys/fs/cgroup/memory.max", "700\n");
	assert_known(charge_of("/a/b").limit, 700);
	assert_known(charge_of("/").limit, 700);
	put("sys/fs/cgroup/a/memory.max", "maximal\n");
	assert_reason(charge_of("/a/b").limit, MALFORMED);
}

START_TEST(gpu_keys_show_that_gtt_is_charged)
{
	put("sys/fs/cgroup/a/memory.current", "100\n");
	put("sys/fs/cgroup/a/memory.stat", "anon 1\nshmem 2\n");
	ck_assert(!charge_of("/a").covers_gtt);
	put("sys/fs/cgroup/a/memory.stat", "anon 1\ngpu_active 2\n");
	ck_assert(charge_of("/a").covers_gtt);
}

START_TEST(dmem_regions_are_summed_by_device)
{
	put("sys/fs/cgroup/a/b/dmem.current",
	    "drm/A/vram0 1\ndrm/A/vram1 2\ndrm/B/vram0 4\ndrm/B/vram1 x\ncma/C 8\n");
	put("sys/fs/cgroup/a/b/dmem.max",
	    "drm/A/vram0 10\ndrm/A/vram1 max\ndrm/B/vram0 5\ndrm/B/vram1 max\n");
	put("sys/fs/cgroup/a/dmem.max", "drm/A/vram0 20\ndrm/A/vram1 30\n");

	struct charge charge = charge_of("/a/b");

	ck_assert_uint_eq(charge.dmem.count, 2);
	ck_assert_str_eq(charge.dmem.at[0].address, "A");
	assert_known(charge.dmem.at[0].used, 1 + 2);
	assert_known(charge.dmem.at[0].limit, 10 + 30);
	assert_reason(charge.dmem.at[1].used, MALFORMED);
	assert_reason(charge.dmem.at[1].limit, INAPPLICABLE);
}

void cgroup_tests(TCase *tests)
{
	ADD_TABLE(tests, each_place_has_its_workload, places);
	tcase_add_test(tests, a_pod_is_named_from_a_link_that_was_cut_short);
	tcase_add_test(tests, memory_on_v1_is_named_and_unsupported);
	tcase_add_test(tests, bad_paths_are_not_followed);
	tcase_add_test(tests, a_path_outside_our_namespace_is_found_if_unique);
	tcase_add_test(tests, a_users_odd_file_gives_no_name);
	tcase_add_test(tests, a_sweep_reads_each_list_once);
	tcase_add_test(tests, the_lowest_limit_on_the_path_binds);
	tcase_add_test(tests, gpu_keys_show_that_gtt_is_charged);
	tcase_add_test(tests, dmem_regions_are_summed_by_device);
}

#include "collectors/collectors.h"
#include "collectors/identity.h"
#include "collectors/kfd.h"
#include "tests/unit/unit.h"

#define GC "ip_discovery/die/0/GC/0/"

/* Runs a collector's host-wide sources on the working folder. */
static struct registry collect(const char *name)
{
	struct registry registry = { 0 };
	struct run *run = tree_run();

	for (size_t i = 0; collectors[i]; i++) {
		for (run->source = collectors[i]->sources; run->source->read; run->source++) {
			run->state = arena_alloc(&scratch, run->source->state_size);
			if (equal(collectors[i]->name, name) && run->source->scope == SCOPE_HOST)
				run->source->read(run, (char *)&registry + run->source->offset);
		}
	}
	return registry;
}

START_TEST(meminfo_lines_fail_one_by_one)
{
	put("proc/meminfo", "MemTotal:  1000 kB\nMemAvailable: lots kB\nSwapTotal: 0 kB\n");

	struct meminfo meminfo = collect("meminfo").meminfo;

	assert_known(meminfo.total, 1024000);
	assert_known(meminfo.swap_total, 0);
	assert_reason(meminfo.available, MALFORMED);
	assert_reason(meminfo.swap_free, ABSENT);
	assert_reason(meminfo.cma_free, INAPPLICABLE);

	put("proc/self/mountinfo", "9 8 0:5 /proc/meminfo /proc/meminfo rw - fuse.lxcfs lxcfs rw\n");
	assert_reason(collect("meminfo").meminfo.total, CONTAINERIZED);
}

START_TEST(stalls_and_kills_come_from_the_right_line)
{
	put("proc/pressure/memory", "some avg10=0.00 total=900\nfull avg10=0.00 total=250\n");
	put("proc/vmstat", "pswpin 9\noom_kill 3\n");
	assert_known(collect("pressure").stalled_us, 250);
	assert_known(collect("vmstat").oom_kills, 3);
}

START_TEST(ttm_prefers_the_dkms_limit_and_sums_the_pool)
{
	assert_reason(collect("ttm").ttm_limit.bytes, INAPPLICABLE);
	put("sys/module/ttm/parameters/pages_limit", "10\n");
	assert_known(collect("ttm").ttm_limit.bytes, 40960);
	put("sys/module/amdttm/parameters/pages_limit", "20\n");
	assert_known(collect("ttm").ttm_limit.bytes, 81920);

	put("sys/kernel/debug/ttm/page_pool",
	    "wc\t: 1 2\n\ntotal node0\t:   3 of 99\ntotal node1\t: 7 of 99\n");
	assert_known(collect("ttm").ttm_pool, 40960);
	put("sys/kernel/debug/ttm/page_pool", "wc\t: 1 2\n");
	assert_reason(collect("ttm").ttm_pool, MALFORMED);
}

START_TEST(kfd_nodes_parse)
{
	struct kfd_node node = { 0 };

	assert_known(kfd_parse_node("cpu_cores_count 32\nsimd_count 0\n", &node), 0);
	assert_reason(kfd_parse_node("garbage", &node), MALFORMED);
	assert_known(
		kfd_parse_node("simd_count 80\nsimd_per_cu 2\nlocation_id 50441\ndomain 1\nnum_cp_queues 8\n",
			       &node),
		1);
	assert_known(node.compute_units, 40);
	assert_known(node.slots, 8);
	assert_reason(node.target, UNSUPPORTED);
	ck_assert_str_eq(node.address, "0001:c5:01.1"); /* 50441 is 0xc509 */
	kfd_parse_node("simd_count 80\nsimd_per_cu 0\n", &node);
	assert_reason(node.compute_units, IMPLAUSIBLE);
}

START_TEST(kfd_counts_compute_queues_and_not_sdma)
{
	static const char *const queues[][2] = { { "queues/0", "0" },
						 { "queues/1", "1" },
						 { "context_0/queues/0", "0" } };

	for (size_t i = 0; i < COUNT(queues); i++) {
		put(arena_printf(&scratch, "sys/" KFD_PROCESSES "/70/%s/type", queues[i][0]), queues[i][1]);
		put(arena_printf(&scratch, "sys/" KFD_PROCESSES "/70/%s/gpuid", queues[i][0]), "555");
	}

	struct kfd_processes processes = collect("kfd").kfd_processes;

	assert_known(processes.state, 1);
	ck_assert_uint_eq(processes.uses.count, 1);
	ck_assert_int_eq(processes.uses.at[0].gpu_id, 555);
	ck_assert_int_eq(processes.uses.at[0].queues, 2);
}

static const struct {
	const char *driver, *address;
	enum device_kind kind;
	const char *files[3][2];
} devices[] = {
	{ "i915", "0000:00:02.0", KIND_INTEGRATED },
	{ "xe", "0000:03:00.0", KIND_DISCRETE },
	{ "nvidia", "0000:01:00.0", KIND_DISCRETE },
	{ "radeon", "0000:01:00.0", KIND_UNKNOWN },
	{ "amdgpu", "0000:c5:00.0", KIND_UNKNOWN, { { "mem_info_gtt_total", "1" } } },
	{ "amdgpu", "0000:c5:00.0", KIND_DISCRETE, { { "board_info", "" } } },
	{ "amdgpu", "0000:c5:00.0", KIND_INTEGRATED, { { "hwmon/hwmon3/in1_label", "vddnb\n" } } },
	{ "amdgpu", "0000:c5:00.0", KIND_DISCRETE, { { "hwmon/hwmon3/in0_label", "vddgfx\n" } } },
	{ "amdgpu",
	  "0000:c5:00.0",
	  KIND_INTEGRATED,
	  { { GC "major", "11" }, { GC "minor", "5" }, { GC "revision", "1" } } },
	{ "amdgpu",
	  "0000:c5:00.0",
	  KIND_INTEGRATED,
	  { { "gpu_metrics", "\1\1\3\1" }, { "power/runtime_status", "active\n" } } },
	/* Reading gpu_metrics would wake it. */
	{ "amdgpu",
	  "0000:c5:00.0",
	  KIND_UNKNOWN,
	  { { "gpu_metrics", "\1\1\3\1" }, { "power/runtime_status", "suspended\n" } } },
};

START_TEST(kind_follows_the_evidence)
{
	struct identity identity = { 0 };

	for (size_t i = 0; i < COUNT(devices[_i].files) && devices[_i].files[i][0]; i++)
		put(arena_printf(&scratch, "sys/gpu/%s", devices[_i].files[i][0]), devices[_i].files[i][1]);
	identity_parse_uevent(arena_printf(&scratch, "DRIVER=%s\nPCI_SLOT_NAME=%s\n", devices[_i].driver,
					   devices[_i].address),
			      &identity);
	identity_read_kind(tree_run(), "gpu", &identity);
	ck_assert_int_eq(identity.kind, devices[_i].kind);
}

START_TEST(names_come_from_the_right_vendor)
{
	struct identity ours = { .pci_id = "1002:1586" }, unlisted = { .pci_id = "1002:2222" };

	put("usr/share/misc/pci.ids",
	    "1001  A\n\t1586  Wrong\n1002  B\n# note\n\t1586  Right\n1003  C\n\t2222  Wrong\n");
	identity_read_name(tree_run(), "gpu", &ours);
	identity_read_name(tree_run(), "gpu", &unlisted);
	ck_assert_str_eq(ours.name, "Right");
	ck_assert_str_eq(unlisted.name, "");
}

void collector_tests(TCase *tests)
{
	tcase_add_test(tests, meminfo_lines_fail_one_by_one);
	tcase_add_test(tests, stalls_and_kills_come_from_the_right_line);
	tcase_add_test(tests, ttm_prefers_the_dkms_limit_and_sums_the_pool);
	tcase_add_test(tests, kfd_nodes_parse);
	tcase_add_test(tests, kfd_counts_compute_queues_and_not_sdma);
	ADD_TABLE(tests, kind_follows_the_evidence, devices);
	tcase_add_test(tests, names_come_from_the_right_vendor);
}

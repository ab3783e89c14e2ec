/* The same bytes as fdinfo, a KFD node, gpu_metrics, a process's cgroup, net/tcp and the boot line. */
#include "collectors/gpu_metrics.h"
#include "collectors/kfd.h"
#include "collectors/setup_boot.h"
#include "collectors/sweep/cgroup_names.h"
#include "collectors/sweep/fdinfo.h"
#include "collectors/sweep/listeners.h"
#include "tests/fuzz/harness.h"

static void read_cgroup(struct reader *files, const char *text)
{
	CLEANUP(name_cache_free) struct name_cache cache = { 0 };
	struct cgroup_record cgroup;

	cgroup_identify(files, &cache, text, &cgroup);
	REQUIRE(!is_known(cgroup.state) || !strstr(cgroup.path, "/../"));
}

static void read_sockets(struct reader *files)
{
	struct process_record record = { .descriptors = known(1) };
	struct listening listening = { 0 };
	struct buffer sockets = { 0 };

	buffer_add(&sockets, &(uint64_t){ 77 }, sizeof(uint64_t));
	listening_update(&listening, &sockets);
	listening_read(files, 1, 0, &listening, &record);
	buffer_free(&listening.sockets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct settings settings;
	CLEANUP(string_free) char *text = input_string(data, size);
	CLEANUP(reader_close) struct reader files = { .roots = &settings.sources.roots };
	CLEANUP(arena_free) struct arena arena = { 0 };

	if (!settings.command)
		demo_open(&settings);
	demo_override(&settings, "proc/cmdline", data, size);
	demo_override(&settings, "proc/1/net/tcp", data, size);
	fdinfo_parse(text, &(struct client_record){ 0 });
	kfd_parse_node(text, &(struct kfd_node){ 0 });
	gpu_metrics_decode(data, size);
	read_cgroup(&files, text);
	read_sockets(&files);
	read_boot_parameters(&(struct run){ .files = &files, .arena = &arena }, &(struct host_setup){ 0 });
	arena_free(&settings.saved.notes.arena);
	settings.saved = (struct saved){ 0 };
	return 0;
}

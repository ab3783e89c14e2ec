#include "collectors/base/source.h"
#include "collectors/base/text.h"
#include "collectors/mounts.h"

static void read_meminfo(struct run *run, void *result)
{
	static const struct {
		const char *key;
		size_t offset;
		bool optional; /* on kernels built without the feature */
	} lines[] = {
		{ "MemTotal:", offsetof(struct meminfo, total), false },
		{ "MemFree:", offsetof(struct meminfo, free), false },
		{ "MemAvailable:", offsetof(struct meminfo, available), false },
		{ "AnonPages:", offsetof(struct meminfo, anon), false },
		{ "Shmem:", offsetof(struct meminfo, shmem), false },
		{ "SwapTotal:", offsetof(struct meminfo, swap_total), false },
		{ "SwapFree:", offsetof(struct meminfo, swap_free), false },
		{ "CmaFree:", offsetof(struct meminfo, cma_free), true },
		{ "GPUReclaim:", offsetof(struct meminfo, gpu_reclaim), true },
	};
	struct proc_mounts *mounts = run->state;

	proc_mounts_update(run->files, mounts);

	struct text text = read_file(run->files, ROOT_PROC | FILE_KEEP, "meminfo");
	enum reason reason = mounts->lxcfs ? REASON_CONTAINERIZED : reason_from_errno(text.error);

	if (reason == REASON_NONE && !strstr(text.data, " kB"))
		reason = REASON_MALFORMED;
	for (size_t i = 0; i < COUNT(lines); i++) {
		struct reading *reading = (struct reading *)((char *)result + lines[i].offset);

		*reading = reason == REASON_NONE ? parse_kib(text.data, lines[i].key) : unknown(reason);
		if (reason == REASON_NONE && lines[i].optional)
			*reading = reading_optional(*reading);
	}
}

const struct collector meminfo_collector = {
	.name = "meminfo",
	.help = "host RAM and swap",
	.sources =
		(const struct source[]){
			{ read_meminfo, FILLS_HOST(meminfo, sizeof(struct meminfo) / sizeof(struct reading)),
			  .state_size = sizeof(struct proc_mounts) },
			{ 0 },
		},
};

#include "collectors/base/source.h"
#include "collectors/base/text.h"

static void read_oom_kills(struct run *run, void *result)
{
	struct text text = read_file(run->files, ROOT_PROC | FILE_KEEP, "vmstat");

	/* Every kernel since 4.13 has the line. */
	*(struct reading *)result = text.error ? unreadable(text.error)
					       : parse_count(line_after(text.data, "oom_kill ") ?: "", "");
}

const struct collector vmstat_collector = {
	.name = "vmstat",
	.help = "OOM kills",
	.sources = (const struct source[]){ { read_oom_kills, FILLS_HOST(oom_kills, 1) }, { 0 } },
};

#include "collectors/base/source.h"
#include "collectors/base/text.h"

#include <errno.h>

static struct reading stalled_us(struct run *run)
{
	struct text text = read_file(run->files, ROOT_PROC | FILE_KEEP, "pressure/memory");

	/* A kernel with PSI turned off has no such file. */
	if (text.error == ENOENT && run->options->roots.kernel[ROOT_PROC])
		return unknown(REASON_UNSUPPORTED);
	if (text.error)
		return unreadable(text.error);

	/* `full` is the time in which nothing that wanted to run could. */
	const char *total = strstr(line_after(text.data, "full ") ?: "", "total=");

	return parse_count(total ? after(total, "total=") : "", "");
}

static void read_pressure(struct run *run, void *result)
{
	*(struct reading *)result = stalled_us(run);
}

const struct collector pressure_collector = {
	.name = "pressure",
	.help = "time stalled on memory",
	.sources = (const struct source[]){ { read_pressure, FILLS_HOST(stalled_us, 1) }, { 0 } },
};

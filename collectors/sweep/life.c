#include "collectors/sweep/life.h"

#include "collectors/base/text.h"

#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

struct life read_life(struct reader *files, int pid)
{
	struct text text = read_file(files, ROOT_PROC, "%d/stat", pid);
	const char *at = strrchr(text.data, ')'); /* the name may hold anything */
	struct life life = { .over = reason_from_errno(text.error) == REASON_ABSENT &&
				     files->roots->kernel[ROOT_PROC] };
	int64_t flags = 0;

	for (int field = 3; at && field <= 22 && (at = strchr(at, ' ')); field++) {
		const char *end;
		int64_t value = parse_leading(++at, &end).value;

		if (field == 3)
			life.over = *at == 'Z' || *at == 'X';
		else if (field == 4)
			life.parent = (int)value;
		else if (field == 9)
			flags = value;
		else if (field == 20)
			life.threads = (int)value;
		else if (field == 22)
			life.started = value;
	}
	life.in_kernel = flags & PF_KTHREAD;
	life.over |= life.in_kernel || flags & PF_EXITING;
	return life;
}

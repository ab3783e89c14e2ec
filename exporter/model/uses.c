/*
 * Sums of GPU memory. A shared buffer counts in full for each client, and the kernel does not tell which
 * buffers they are. So a sum is all the private parts plus the largest shared part, which is never too much.
 */
#include "exporter/model/build.h"

static void add_one(struct arena *arena, struct uses *sum, const struct use *use)
{
	FOR_EACH (entry, *sum) {
		if (entry->region != use->region || entry->device != use->device)
			continue;

		bool larger = use->shared > entry->shared;

		entry->bytes = reading_less(reading_add(entry->bytes, use->bytes),
					    known(larger ? entry->shared : use->shared));
		entry->shared = larger ? use->shared : entry->shared;
		entry->in_shmem |= use->in_shmem;
		return;
	}
	*PUSH(arena, *sum) = *use;
}

void uses_add(struct arena *arena, struct uses *sum, const struct uses *more)
{
	FOR_EACH (use, *more)
		add_one(arena, sum, use);
}

struct reading uses_total(const struct uses *uses)
{
	struct reading total = known(0);

	FOR_EACH (use, *uses)
		total = reading_add(total, use->bytes);
	return total;
}

struct reading uses_gtt(const struct uses *uses, bool with_shmem)
{
	struct reading total = known(0);

	FOR_EACH (use, *uses)
		if (use->region == REGION_GTT && (with_shmem || !use->in_shmem))
			total = reading_add(total, use->bytes);
	return total;
}

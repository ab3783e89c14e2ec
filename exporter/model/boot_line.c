#include "exporter/model/boot_line.h"

#include "exporter/model/build.h"

#include <inttypes.h>

static bool must_move(struct reading ceiling, struct boot_goal goal)
{
	return !goal.only_raise || !exceeds(ceiling, known(goal.bytes));
}

static bool are_apart(struct reading a, struct reading b)
{
	return exceeds(reading_less(a, b), known(MIB)) || exceeds(reading_less(b, a), known(MIB));
}

const char *boot_line(struct arena *arena, const struct snapshot *snapshot, struct boot_goal goal)
{
	const struct host *host = &snapshot->host;
	bool with_limit = must_move(host->ttm_limit, goal), with_size = false;

	FOR_EACH (device, snapshot->devices) {
		struct reading size = find_region(device, REGION_GTT)->size;
		/* A size that is not the limit's was set by a modprobe file. */
		bool left_behind = !with_limit || are_apart(size, host->ttm_limit);

		if (is_amdgpu(device) && must_move(size, goal))
			with_size |= is_false(host->gtt_follows_ttm) ||
				     (left_behind && is_known(size) && size.value != goal.bytes);
	}

	const char *limit = with_limit ? arena_printf(arena, "%s.pages_limit=%" PRId64,
						      host->ttm_module ?: "ttm", goal.bytes / goal.page_bytes)
				       : "";

	return with_size ? arena_printf(arena, "%s%samdgpu.gttsize=%" PRId64, limit, with_limit ? " " : "",
					goal.bytes / MIB)
			 : limit;
}

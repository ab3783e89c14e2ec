#include "exporter/model/model.h"

#include "exporter/model/build.h"

enum collector_state collector_state(const struct collector_result *result)
{
	if (!result->known)
		return STATE_UNAVAILABLE;
	return result->unknown ? STATE_DEGRADED : STATE_AVAILABLE;
}

static void build_collectors(struct build *build)
{
	FOR_EACH (result, build->registry->collectors) {
		if (!result->runs)
			continue;
		*PUSH(build->arena, build->snapshot->collectors) = (struct collector_health){
			.name = result->name,
			.state = collector_state(result),
			.reason = reason_names[result->known || result->unknown ? result->reason
										: REASON_ABSENT],
			.took_us = result->reason == REASON_DISABLED
					   ? INAPPLICABLE
					   : known((result->timed_out ? build->registry->took_ns
								      : result->took_ns) /
						   1000),
		};
	}
}

static void run_steps(const struct registry *registry, bool worded, struct arena *arena,
		      struct snapshot *snapshot)
{
	static void (*const steps[])(struct build *) = {
		build_devices, build_host,    build_headroom,	 build_heaps,	 build_queues,
		build_sensors, build_holders, build_attribution, build_ledger,	 build_workloads,
		build_servers, build_tenants, build_findings,	 fold_workloads, build_collectors,
	};
	struct build build = { .registry = registry, .arena = arena, .snapshot = snapshot, .worded = worded };

	*snapshot = (struct snapshot){ .version = known(SNAPSHOT_VERSION),
				       .taken_at = known(registry->taken_at),
				       .program_version = VERSION,
				       .replay_of = registry->replay_of };
	/* After a failure the lists no longer match each other. */
	for (size_t i = 0; i < COUNT(steps) && !arena->failed; i++)
		steps[i](&build);
}

void model_build(const struct registry *registry, struct arena *arena, struct snapshot *snapshot)
{
	run_steps(registry, true, arena, snapshot);
}

void model_build_unworded(const struct registry *registry, struct arena *arena, struct snapshot *snapshot)
{
	run_steps(registry, false, arena, snapshot);
}

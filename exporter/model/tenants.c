/* Workloads, summed by who they belong to. */
#include "exporter/model/build.h"

#include <fnmatch.h>

static void claim(struct build *build, const char *tenant, const char *pattern)
{
	/* A match must have the pattern's first plain stretch, which is far cheaper to look for. */
	const char *start = pattern + strspn(pattern, "*?");
	const char *plain = arena_copy(build->arena, start, strcspn(start, "*?["));

	FOR_EACH (workload, build->snapshot->workloads)
		if (!workload->tenant && strstr(workload->name, plain) &&
		    fnmatch(pattern, workload->name, FNM_NOESCAPE) == 0)
			workload->tenant = tenant;
}

/* A holder that nobody claims under a makeshift name may be anyone's. */
static struct reading all_told(const struct snapshot *snapshot)
{
	FOR_EACH (workload, snapshot->workloads)
		if (is_known(snapshot->sight.complete) && workload->unnamed && !workload->tenant &&
		    !is_false(workload->gpu_bytes))
			return unknown(REASON_AMBIGUOUS);
	return snapshot->sight.complete;
}

/* A workload belongs to the first tenant that claims it. */
void build_tenants(struct build *build)
{
	struct snapshot *snapshot = build->snapshot;

	FOR_EACH (tenant, build->registry->policy.tenants)
		FOR_EACH (pattern, tenant->patterns)
			claim(build, tenant->name, *pattern);

	struct reading told = all_told(snapshot);

	FOR_EACH (tenant, build->registry->policy.tenants) {
		struct uses uses = { 0 };

		FOR_EACH (workload, snapshot->workloads)
			if (workload->tenant == tenant->name)
				uses_add(build->arena, &uses, &workload->uses);
		*PUSH(build->arena, snapshot->tenants) =
			(struct tenant){ tenant->name, is_known(told) ? uses_total(&uses) : told,
					 tenant->quota };
	}
}

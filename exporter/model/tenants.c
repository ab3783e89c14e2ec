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

/* A workload belongs to the first tenant that claims it. */
void build_tenants(struct build *build)
{
	struct snapshot *snapshot = build->snapshot;

	FOR_EACH (tenant, build->registry->policy.tenants) {
		struct uses uses = { 0 };

		FOR_EACH (pattern, tenant->patterns)
			claim(build, tenant->name, *pattern);
		FOR_EACH (workload, snapshot->workloads)
			if (workload->tenant == tenant->name)
				uses_add(build->arena, &uses, &workload->uses);
		*PUSH(build->arena, snapshot->tenants) = (struct tenant){
			.name = tenant->name,
			.used = is_known(snapshot->sight.complete) ? uses_total(&uses)
								   : snapshot->sight.complete,
			.quota = tenant->quota,
		};
	}
}

/* Workloads, summed by who they belong to. */
#include "exporter/model/build.h"

#include <fnmatch.h>

static bool claims(const struct tenant_config *tenant, const struct workload *workload)
{
	FOR_EACH (pattern, tenant->patterns)
		if (fnmatch(*pattern, workload->name, FNM_NOESCAPE) == 0)
			return true;
	return false;
}

/* A workload belongs to the first tenant that claims it. */
void build_tenants(struct build *build)
{
	struct snapshot *snapshot = build->snapshot;

	FOR_EACH (tenant, build->registry->policy.tenants) {
		struct uses uses = { 0 };

		FOR_EACH (workload, snapshot->workloads) {
			if (workload->tenant || !claims(tenant, workload))
				continue;
			workload->tenant = tenant->name;
			uses_add(build->arena, &uses, &workload->uses);
		}
		*PUSH(build->arena, snapshot->tenants) = (struct tenant){
			.name = tenant->name,
			.used = is_known(snapshot->sight.complete) ? uses_total(&uses)
								   : snapshot->sight.complete,
			.quota = tenant->quota,
		};
	}
}

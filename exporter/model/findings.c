/* Runs every check, and puts what they find in order. */
#include "exporter/model/findings.h"

#define SAME_CHECK_MAX 50 /* at one level: each finding is a series */

static void (*const host_checks[])(struct build *) = {
	check_boot_parameters, check_kfd_node, check_memory_limits, check_quotas, check_swap,
	check_models,	       check_sight,    check_unasked,	    check_nvml,
};

static void (*const device_checks[])(struct build *, const struct device *) = {
	check_gtt_above_ttm_limit,
	check_gtt_above_ram,
	check_default_limit,
	check_carveout,
	check_driver,
	check_host_icd,
	check_container_icds,
	check_local_heap,
	check_render_node,
	check_render_order,
	check_sharers,
	check_queues,
	check_dmem,
	check_fabric_clock,
	check_unattributed,
};

void report(struct build *build, struct finding finding)
{
	*PUSH(build->arena, build->snapshot->findings) = finding;
}

static int by_check(const struct finding *a, const struct finding *b)
{
	return ORDER(a->level, b->level) ?: strcmp(a->check, b->check);
}

static int by_labels(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;

	return by_check(a, b) ?: strcmp(a->device ?: "", b->device ?: "") ?: strcmp(a->subject ?: "", b->subject ?: "");
}

void build_findings(struct build *build)
{
	struct snapshot *snapshot = build->snapshot;
	size_t kept = 0, alike = 0;

	for (size_t i = 0; i < COUNT(host_checks); i++)
		host_checks[i](build);
	FOR_EACH (device, snapshot->devices)
		for (size_t i = 0; i < COUNT(device_checks); i++)
			device_checks[i](build, device);
	SORT(snapshot->findings, by_labels);
	FOR_EACH (finding, snapshot->findings) {
		const struct finding *last = kept ? &snapshot->findings.at[kept - 1] : NULL;

		if (last && by_labels(last, finding) == 0)
			continue;
		alike = last && by_check(last, finding) == 0 ? alike + 1 : 1;
		if (alike <= SAME_CHECK_MAX)
			snapshot->findings.at[kept++] = *finding;
	}
	snapshot->findings.count = kept;
}

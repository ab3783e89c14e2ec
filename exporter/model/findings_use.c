/* Whether memory is where it is said to be. The thresholds are those of alerts/rules.yml. */
#include "exporter/model/findings.h"

#include <inttypes.h>
#include <stdlib.h>

#define SWAPPED_MAX (512 * MIB)

void check_unattributed(struct build *build, const struct device *device)
{
	FOR_EACH (region, device->regions)
		if (exceeds(region->unattributed, known(GIB)) &&
		    region->unattributed.value > region->used.value / 20)
			report(build, (struct finding){ "memory_without_holder", device->address,
							region_names[region->region], FINDING_WARNING,
							WORDS("No process holds %s of the %s in use.",
							      SIZE(region->unattributed.value),
							      SIZE(region->used.value)),
							"If it lasts, the driver has kept memory of a "
							"process that is gone. Look in `dmesg` for a GPU "
							"fault or a hung task. A reboot frees it." });
}

/* By the server's claim or, where it makes none, by the kernel. */
bool is_on_cpu(const struct model *model)
{
	return is_false(is_known(model->claimed_gpu) ? model->claimed_gpu : model->gpu_bytes);
}

static void report_model(struct build *build, const struct server *server, const struct model *model,
			 struct finding finding)
{
	finding.subject = arena_printf(build->arena, "%s/%s", server->name, model->name);
	report(build, finding);
}

static void check_model(struct build *build, const struct server *server, const struct model *model)
{
	struct reading claim = model->claimed_gpu, held = model->gpu_bytes;
	int64_t gap = is_known(claim) && is_known(held) ? llabs(claim.value - held.value) : 0;

	/* A server on another machine has nothing to do with our GPUs. */
	if (is_on_cpu(model) && applies(model->measured) && build->snapshot->devices.count)
		report_model(
			build, server, model,
			(struct finding){ "model_on_cpu", .level = FINDING_INFO,
					  .evidence = "It has 0 B on a GPU, although the machine has one.",
					  .remedy = "Unless that is meant, see in the server's log why it "
						    "chose the CPU. It needs a build with a "
						    "GPU backend, the render node, and room: `fit` tells "
						    "whether there is." });
	if (gap > GIB && gap > claim.value / 4)
		report_model(
			build, server, model,
			(struct finding){
				"claim_differs", .level = FINDING_INFO,
				.evidence = WORDS("The server claims %s on a GPU, and the kernel sees %s.",
						  SIZE(claim.value), SIZE(held.value)),
				.remedy = claim.value > held.value
						  ? "It has fallen back to the CPU, or uses managed memory, "
						    "which counts as the process's own. "
						    "The server's log tells which."
						  : "Budget by the kernel's figure: `fit --like` does." });
	if (exceeds(model->swapped, known(SWAPPED_MAX)))
		report_model(build, server, model,
			     (struct finding){
				     "model_swapped", .level = FINDING_WARNING,
				     .evidence = WORDS("%s of its process is in swap.",
						       SIZE(model->swapped.value)),
				     .remedy = "Free some RAM and load it again. To keep it out of swap, set "
					       "MemorySwapMax=0 on its unit, or "
					       "give its container a --memory-swap equal to its --memory." });
}

void check_models(struct build *build)
{
	FOR_EACH (server, build->snapshot->servers)
		FOR_EACH (model, server->models)
			check_model(build, server, model);
}

void check_sight(struct build *build)
{
	const struct sight *sight = &build->snapshot->sight;
	struct finding finding = {
		"blind_sweep", .level = FINDING_INFO,
		.remedy = "Run as root (sudo), or grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH."
	};

	if (sight->blindness == BLIND_NOT || !build->snapshot->devices.count)
		return;
	finding.subject = blindness_names[sight->blindness];
	if (sight->blindness == BLIND_PID_NAMESPACE) {
		finding.evidence = "A PID namespace hides the host's processes, so holders may be missing.";
		finding.remedy =
			"Share the host's PID namespace: docker run --pid=host, or hostPID: true in a pod.";
	} else if (sight->blindness == BLIND_HIDEPID) {
		finding.evidence = "/proc is mounted with hidepid, so holders may be missing.";
	} else {
		finding.evidence =
			WORDS("%" PRId64 " of the processes cannot be read, so holders may be missing.",
			      sight->hidden_processes.value);
	}
	report(build, finding);
}

void check_unasked(struct build *build)
{
	FOR_EACH (server, build->snapshot->unasked)
		report(build, (struct finding){
				      "server_not_asked", .subject = server->workload, .level = FINDING_INFO,
				      .evidence = WORDS("%s runs in %s, and its models are not listed: %s.",
							server->kind, server->workload, server->why),
				      .remedy = server->remedy });
}

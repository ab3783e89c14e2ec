#include "exporter/view/status_sections.h"

#include "collectors/base/text.h"

#include <inttypes.h>

static void add_blindness(struct document *doc, const struct sight *sight)
{
	const char *cause;

	if (!is_unknown(sight->complete))
		return;
	if (sight->blindness == BLIND_NOT) {
		add_if_unknown(doc, "List of holders", sight->complete);
		return;
	}
	if (sight->blindness == BLIND_PID_NAMESPACE)
		cause = "a PID namespace hides the host's processes";
	else if (sight->blindness == BLIND_HIDEPID)
		cause = "/proc is mounted with hidepid";
	else if (is_true(sight->hidden_processes))
		cause = arena_printf(&doc->arena, "%" PRId64 " of the processes cannot be read",
				     sight->hidden_processes.value);
	else
		cause = "some processes cannot be read";
	add_line(doc, TONE_WARN, "This list is incomplete: %s.", cause);
	if (sight->blindness == BLIND_PID_NAMESPACE)
		add_line(doc, TONE_PLAIN,
			 "Share the host's PID namespace: docker run --pid=host, or hostPID: true in a pod.");
	add_line(doc, TONE_PLAIN,
		 "To see all, run as root (sudo) or grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.");
}

/* Addresses are noise where every holder uses the one GPU. */
static bool needs_addresses(const struct snapshot *snapshot)
{
	if (snapshot->devices.count > 1)
		return true;
	FOR_EACH (workload, snapshot->workloads)
		FOR_EACH (use, workload->uses)
			if (!find_device(snapshot, use->device ?: ""))
				return true;
	return false;
}

static bool is_first_on_device(const struct uses *uses, const struct use *use)
{
	for (const struct use *earlier = uses->at; earlier < use; earlier++)
		if (equal(earlier->device ?: "", use->device ?: ""))
			return false;
	return true;
}

/* One row for each device. What belongs to the whole workload is on the first. */
static void add_holder(struct document *doc, const struct workload *workload, bool addresses)
{
	enum { NAME, PIDS, DEVICE, REGIONS, CHARGE = REGIONS + REGION_COUNT, LIMIT, FOOTPRINT, COLUMNS };
	struct cell row[COLUMNS] = {
		[NAME] = text_cell(TONE_PLAIN, workload->name),
		[PIDS] = text_cell(TONE_QUIET, pid_words(doc, workload->pids.at, workload->pids.count)),
		[CHARGE] = size_cell(doc, workload->cgroup_bytes),
		[FOOTPRINT] = size_cell(doc, workload->footprint),
	};

	if (is_known(workload->cgroup_limit) || !is_unknown(workload->cgroup_bytes))
		row[LIMIT] = size_cell(doc, workload->cgroup_limit);
	if (!workload->uses.count) {
		row[DEVICE] = reading_cell(doc, workload->gpu_bytes, "none");
		add_row(doc, row, COLUMNS);
	}
	FOR_EACH (use, workload->uses) {
		if (!is_first_on_device(&workload->uses, use))
			continue;
		row[DEVICE] = text_cell(TONE_PLAIN, addresses ? use->device : "");
		for (enum region region = 0; region < REGION_COUNT; region++)
			row[REGIONS + region] =
				size_cell(doc, region_use(&workload->uses, use->device, region));
		add_row(doc, row, COLUMNS);
		memset(row, 0, sizeof(row));
	}
}

void describe_holders(struct document *doc, const struct snapshot *snapshot)
{
	size_t count = snapshot->workloads.count, shown = rows_shown(doc, count);
	bool addresses = needs_addresses(snapshot);

	if (!count && !snapshot->devices.count)
		return;
	add_title(doc, "Holders");
	if (!count && is_known(snapshot->sight.complete))
		add_line(doc, TONE_PLAIN, "No process holds a GPU.");
	ADD_TABLE(doc, "Workload", "PIDs", "GPU", ">GTT", ">Carve-out", ">VRAM", ">Cgroup", ">Limit",
		  ">Footprint");
	for (size_t i = 0; i < shown; i++)
		add_holder(doc, &snapshot->workloads.at[i], addresses);
	if (shown < count)
		add_line(doc, TONE_QUIET, "%zu more, none larger; `status --json` and the page list all.",
			 count - shown);
	add_blindness(doc, &snapshot->sight);
	FOR_EACH (finding, snapshot->findings)
		if (equal(finding->check ?: "", "nvml_off") && has_text(finding->remedy))
			add_line(doc, TONE_PLAIN, "%s", finding->remedy);
}

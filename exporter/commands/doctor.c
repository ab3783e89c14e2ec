#include "exporter/view/doctor.h"
#include "exporter/commands/commands.h"
#include "exporter/commands/machines.h"
#include "exporter/commands/output.h"
#include "exporter/view/status.h"

int doctor_command(const struct settings *settings)
{
	CLEANUP(machines_close) struct machines machines = { 0 };
	CLEANUP(document_free) struct document doc = { 0 };
	int status = machines_open(&machines, settings);

	if (status != STATUS_YES)
		return status;

	const struct snapshot *snapshot = machines.list.at[0].snapshot;

	status = count_warnings(snapshot) ? STATUS_NO : STATUS_YES;
	if (settings->json)
		return print_json(doctor_to_json(snapshot), status);
	describe_replay(&doc, snapshot);
	describe_collectors(&doc, snapshot);
	describe_findings(&doc, snapshot);
	return print_document(&doc, status);
}

#include "exporter/view/fit.h"
#include "exporter/commands/commands.h"
#include "exporter/commands/machines.h"
#include "exporter/commands/output.h"

#include <errno.h>

/* The first machine on which the workload is measured gives the need for all. */
static int take_need(const struct machines *machines, const char *like, struct fit_request *request,
		     struct failure *failure)
{
	int error = -EINVAL;

	FOR_EACH (machine, machines->list) {
		if (!machine->snapshot || fit_like(machine->snapshot, like, request, failure) == 0)
			error = 0;
		if (is_known(request->size))
			break;
	}
	return error;
}

/* A name is wrong only if every machine lacks it. */
static int check_names(const struct machines *machines, const struct fit_request *request,
		       struct failure *failure)
{
	FOR_EACH (machine, machines->list)
		if (!machine->snapshot || fit_check_names(machine->snapshot, request, failure) == 0)
			return 0;
	return -EINVAL;
}

static void ask(const struct machine *machine, struct arena *arena, struct fit *all)
{
	struct fit fit = { .verdict = VERDICT_UNKNOWN };

	if (machine->snapshot)
		fit = fit_evaluate(machine->snapshot, &all->request, arena);
	else
		*PUSH(arena, fit.targets) = (struct target){ .backend = BACKEND_ANY,
							     .verdict = VERDICT_UNKNOWN,
							     .check = "snapshot",
							     .reason = reason_names[REASON_UNREACHABLE],
							     .detail = machine->problem };
	FOR_EACH (target, fit.targets) {
		target->machine = machine->name;
		*PUSH(arena, all->targets) = *target;
	}
	all->verdict = fit.verdict < all->verdict ? fit.verdict : all->verdict;
}

int fit_command(const struct settings *settings)
{
	CLEANUP(machines_close) struct machines machines = { 0 };
	CLEANUP(document_free) struct document doc = { 0 };
	const struct fit_question *question = &settings->question;
	struct fit fit = { .version = known(FIT_VERSION), .verdict = VERDICT_NO };
	struct failure failure;
	int error = fit_check_need(question, &failure) ?: fit_parse(question, &fit.request, &failure);
	int status = error ? STATUS_YES : machines_open(&machines, settings);

	if (status != STATUS_YES)
		return status;
	if (!error && question->like)
		error = take_need(&machines, question->like, &fit.request, &failure);
	if (error || check_names(&machines, &fit.request, &failure) < 0) {
		log_error("%s", failure.text);
		return STATUS_USAGE;
	}
	FOR_EACH (machine, machines.list)
		ask(machine, &doc.arena, &fit);
	if (settings->json)
		return print_json(doc.arena.failed ? NULL : fit_to_json(&fit), verdict_status(fit.verdict));
	fit_describe(&fit, &doc);
	return print_document(&doc, verdict_status(fit.verdict));
}

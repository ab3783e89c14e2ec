/* From a question as it was typed to a request. */
#include "exporter/model/build.h"
#include "exporter/model/fit.h"

#include <ctype.h>
#include <strings.h>

#define MAX_NAMES 20 /* in a message */

/* Cards and nodes are numbered in the order in which they were found, which a reboot can change. */
static bool is_index(const char *text)
{
	return (numbered(text, "") >= 0 && strlen(text) < 3) || numbered(base_name(text), "card") >= 0 ||
	       numbered(base_name(text), "renderD") >= 0;
}

int fit_parse(const struct fit_question *question, struct fit_request *request, struct failure *failure)
{
	int backend = question->backend ? name_index(backend_names, question->backend) : BACKEND_ANY;

	*request = (struct fit_request){ .size = unknown(REASON_ABSENT),
					 .capacity = question->capacity,
					 .backend = backend,
					 .device = question->device,
					 .tenant = question->tenant };
	if (backend < 0)
		return refuse(failure, "backend: '%.80s' is not one of vulkan, rocm, cuda, cpu",
			      question->backend);
	if (question->device && is_index(question->device))
		return refuse(failure,
			      "device: the number in '%.80s' can change with a reboot; give a PCI address or "
			      "a name",
			      question->device);
	return question->size ? parse_size_of("size", question->size, &request->size, failure) : 0;
}

int fit_check_need(const struct fit_question *question, struct failure *failure)
{
	if (question->size && question->like)
		return refuse(failure, "give a size or a workload to be like, not both");
	return question->size || question->like
		       ? 0
		       : refuse(failure, "give a size, such as --size=20GiB, or a workload with --like");
}

static int refuse_name(struct failure *failure, const char *kind, const char *name, const char *names)
{
	return refuse(failure, "there is no %s '%.80s' (known: %s)", kind, name, *names ? names : "none");
}

int fit_like(const struct snapshot *snapshot, const char *name, struct fit_request *request,
	     struct failure *failure)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const struct workload *workload =
		find_workload(snapshot, name)
			?: find_workload(snapshot, arena_printf(&arena, "%s.service", name));
	const char *names = "";

	if (workload && workload->pids.count) {
		request->size = required(workload->gpu_bytes);
		request->host_size =
			reading_less(required(workload->footprint), uses_gtt(&workload->uses, true));
		return 0;
	}
	if (!is_known(snapshot->sight.complete)) {
		request->size = request->host_size = required(snapshot->sight.complete);
		return 0;
	}
	for (size_t i = 0; i < snapshot->workloads.count && i < MAX_NAMES; i++)
		if (snapshot->workloads.at[i].pids.count)
			names = and_name(&arena, names, snapshot->workloads.at[i].name);
	return refuse_name(failure, "running workload", name, names);
}

int fit_check_names(const struct snapshot *snapshot, const struct fit_request *request,
		    struct failure *failure)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	const char *names = "";

	if (request->tenant && !find_tenant(snapshot, request->tenant)) {
		FOR_EACH (tenant, snapshot->tenants)
			names = and_name(&arena, names, tenant->name);
		return refuse_name(failure, "tenant", request->tenant, names);
	}
	if (!request->device || !all_listed(snapshot))
		return 0;
	FOR_EACH (device, snapshot->devices) {
		if (device_matches(device, request->device) || is_unidentified(device))
			return 0;
		names = and_name(&arena, names,
				 arena_printf(&arena, "%s %s", device->address, device->name ?: ""));
	}
	return refuse_name(failure, "GPU", request->device, names);
}

/* Whole words of its name, so that "8060S" finds a "Radeon 8060S Graphics" and "60" does not. */
static bool has_words(const char *name, const char *words)
{
	for (const char *at = strcasestr(name, words); at && *at; at = strcasestr(at + 1, words))
		if ((at == name || !isalnum((unsigned char)at[-1])) &&
		    !isalnum((unsigned char)at[strlen(words)]))
			return true;
	return false;
}

bool device_matches(const struct device *device, const char *wanted)
{
	return strcasecmp(device->address, wanted) == 0 ||
	       strcasecmp(after(device->address, "0000:") ?: "", wanted) == 0 ||
	       strcasecmp(device->arch ?: "", wanted) == 0 || has_words(device->name ?: "", wanted);
}

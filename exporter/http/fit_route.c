#include "exporter/http/fit_route.h"

#include "collectors/base/text.h"
#include "exporter/view/fit.h"
#include "exporter/view/json.h"

struct query {
	struct fit_question question;
	struct failure failure;
	int error;
};

static int read_capacity(struct query *query, const char *value)
{
	static const char *const words[] = { "false", "true", "0", "1", "no", "yes", NULL };
	int index = *value ? name_index(words, value) : 1;

	query->question.capacity = index % 2;
	return index < 0 ? refuse(&query->failure, "capacity: expected true or false") : 0;
}

static enum MHD_Result read_parameter(void *context, enum MHD_ValueKind kind, const char *name,
				      const char *value)
{
	static const char *const names[] = { "size", "like", "backend", "device", "tenant", NULL };
	struct query *query = context;
	struct fit_question *question = &query->question;
	const char **members[] = { &question->size, &question->like, &question->backend, &question->device,
				   &question->tenant };
	int index = name_index(names, name);

	if (equal(name, "capacity"))
		query->error = read_capacity(query, value ?: "");
	else if (index < 0)
		query->error = refuse(
			&query->failure,
			"unknown parameter '%.80s' (known: size, like, capacity, backend, device, tenant)",
			name);
	else if (!value || !*value || *members[index])
		query->error = refuse(&query->failure, "%s needs one value", names[index]);
	else
		*members[index] = value;
	return query->error ? MHD_NO : MHD_YES;
}

unsigned fit_answer(const struct snapshot *snapshot, struct MHD_Connection *asker, struct buffer *out)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct query query = { 0 };
	struct failure *failure = &query.failure;
	struct fit_request request;

	MHD_get_connection_values(asker, MHD_GET_ARGUMENT_KIND, read_parameter, &query);
	if (query.error || fit_check_need(&query.question, failure) ||
	    fit_parse(&query.question, &request, failure) ||
	    (query.question.like && fit_like(snapshot, query.question.like, &request, failure)) ||
	    fit_check_names(snapshot, &request, failure)) {
		json_write(json_pack("{ss}", "error", clean_name(&arena, failure->text)), out);
		return MHD_HTTP_BAD_REQUEST;
	}

	struct fit fit = fit_evaluate(snapshot, &request, &arena);

	json_write(arena.failed ? NULL : fit_to_json(&fit), out);
	return MHD_HTTP_OK;
}

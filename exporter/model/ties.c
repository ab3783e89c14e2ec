/* Which processes are a server, and which of them holds each of its models. */
#include "exporter/model/build.h"
#include "exporter/model/urls.h"

#define MAX_DEPTH 4 /* a proxy, a router, a runner and its worker */

/* The processes that may be one server, and those below them. */
struct family {
	const struct server_config *config;
	LIST(const struct holder *) heads;
	LIST(const struct holder *) members;
	bool by_port; /* the heads listen on its port */
};

static bool listens(const struct process_record *process, int port)
{
	for (size_t i = 0; i < PORTS_MAX && process->ports[i]; i++)
		if (process->ports[i] == port)
			return true;
	return port == process->named_port;
}

static bool descends(const struct holder *holder, const struct holder *ancestor)
{
	for (int depth = 0; holder && depth <= MAX_DEPTH; depth++, holder = holder->starter)
		if (holder == ancestor)
			return true;
	return false;
}

static bool is_head(const struct family *family, const struct holder *holder)
{
	return holder->head_of == family->config;
}

static bool descends_from_head(const struct family *family, const struct holder *holder)
{
	for (int depth = 0; holder && depth <= MAX_DEPTH; depth++, holder = holder->starter)
		if (is_head(family, holder))
			return true;
	return false;
}

static bool may_be_head(const struct build *build, const struct holder *holder,
			const struct server_config *config)
{
	const struct process_record *process = holder->process;
	enum workload_kind kind = build->registry->sweep.cgroups.at[process->cgroup].kind;

	if (config->provenance != CONFIGURED)
		return process->pid == config->pid;
	if (!is_server(process) || !equal(process->server_kind, config->kind))
		return false;
	if (config->workload)
		return equal(holder->workload, config->workload);
	/* A container's port is published under another number. */
	return (!process->ports[0] && !process->named_port) || listens(process, url_port(config->url)) ||
	       kind == WORKLOAD_CONTAINER || kind == WORKLOAD_POD;
}

static struct family find_family(struct build *build, const struct server_config *config)
{
	const struct holder *end = build->holders + build->registry->sweep.processes.count;
	struct family family = { config };

	for (const struct holder *holder = build->holders; holder < end; holder++)
		family.by_port |=
			may_be_head(build, holder, config) && listens(holder->process, url_port(config->url));
	for (struct holder *holder = build->holders; holder < end; holder++) {
		if (!may_be_head(build, holder, config) ||
		    (family.by_port && !listens(holder->process, url_port(config->url))))
			continue;
		holder->head_of = config;
		*PUSH(build->arena, family.heads) = holder;
	}
	for (const struct holder *holder = build->holders; holder < end; holder++) {
		/* A runner whose server cannot be seen may still be told by its model. */
		bool member = config->workload ? equal(holder->workload ?: "", config->workload)
					       : holder->process->runner && !holder->process->started_by &&
							 equal(holder->process->server_kind, config->kind);

		if (member || descends_from_head(&family, holder))
			*PUSH(build->arena, family.members) = holder;
	}
	return family;
}

static bool runs(const struct family *family, const struct holder *holder, const struct loaded_model *model,
		 bool lone)
{
	const struct process_record *process = holder->process;

	if (model->in_server)
		return is_head(family, holder);
	if (model->pid && model->pid == process->pid)
		return true;
	if (model->port)
		return listens(process, model->port);
	if (model->file && *model->file)
		return equal(process->model_file, model->file);
	return lone && !model->pid && process->server_kind[0] && !is_head(family, holder);
}

static void measure(struct build *build, const struct family *family, const struct loaded_model *loaded,
		    bool lone, struct model *model)
{
	struct reading state = build->registry->sweep.state, own_memory = known(0);
	const struct holder *runner = NULL;

	model->measured = is_known(state) ? unknown(REASON_ABSENT) : state;
	FOR_EACH (member, family->members) {
		if (runs(family, *member, loaded, lone)) {
			model->measured = runner ? unknown(REASON_AMBIGUOUS) : known(1);
			runner = *member;
		}
	}
	model->gpu_bytes = model->host_bytes = model->measured;
	if (!is_known(model->measured))
		return;
	FOR_EACH (member, family->members) {
		if (!descends(*member, runner))
			continue;
		*PUSH(build->arena, model->pids) = (*member)->process->pid;
		uses_add(build->arena, &model->uses, &(*member)->clients);
		own_memory = reading_add(own_memory, (*member)->process->memory);
		model->swapped = reading_add(model->swapped, (*member)->process->swapped);
	}
	model->gpu_bytes = uses_total(&model->uses);
	model->host_bytes = reading_add(own_memory, uses_gtt(&model->uses, true));
}

static struct holder *runner_of(const struct build *build, const struct model *model)
{
	return model->pids.count ? find_holder(build, model->pids.at[0]) : NULL;
}

static bool shares_in_server(const struct server *server, const struct model *model)
{
	FOR_EACH (other, server->models)
		if (other != model && other->pids.count && other->pids.at[0] == model->pids.at[0])
			return true;
	return false;
}

/* A proxy and the server behind it may both name a process, but a guess gives way. */
void count_models_once(struct build *build)
{
	FOR_EACH (server, build->snapshot->servers) {
		FOR_EACH (model, server->models) {
			const struct holder *runner = runner_of(build, model);

			if (runner && runner->models > 1 &&
			    (server->guessed || shares_in_server(server, model)))
				model->measured = unknown(REASON_AMBIGUOUS);
		}
		FOR_EACH (model, server->models) {
			if (model->measured.reason != REASON_AMBIGUOUS)
				continue;
			model->gpu_bytes = model->host_bytes = model->measured;
			model->swapped = INAPPLICABLE;
			model->uses.count = model->pids.count = 0;
		}
	}
}

/* One that the configuration names is listed even while it has no process, so that its state can be told. */
static struct workload *workload_named(struct build *build, const char *name)
{
	struct workload *workload = (struct workload *)find_workload(build->snapshot, name);

	if (workload)
		return workload;
	workload = PUSH(build->arena, build->snapshot->workloads);
	workload->name = name;
	workload->kind = ends_with(name, ".service") ? WORKLOAD_SERVICE
			 : strchr(name, '/')	     ? WORKLOAD_POD
						     : WORKLOAD_CONTAINER;
	return workload;
}

/* The one workload of all the heads, or else of the runners that were found. */
static const char *common_workload(const struct build *build, const struct family *family,
				   const struct server *server)
{
	const char *name = family->heads.count ? family->heads.at[0]->workload : NULL;

	FOR_EACH (head, family->heads)
		if (name && !equal(name, (*head)->workload))
			name = NULL;
	FOR_EACH (model, server->models)
		if (!name && model->pids.count)
			name = runner_of(build, model)->workload;
	return name;
}

void tie_server(struct build *build, const struct polled_server *polled, struct server *server)
{
	if (!polled->config->workload && !is_loopback(polled->config->url))
		return;

	struct family family = find_family(build, polled->config);

	for (size_t i = 0; i < server->models.count; i++)
		measure(build, &family, &polled->reply.models.at[i], server->models.count == 1,
			&server->models.at[i]);
	FOR_EACH (model, server->models) {
		struct holder *runner = runner_of(build, model);

		if (runner)
			runner->models++;
	}
	server->guessed =
		polled->config->provenance == CONFIGURED && !polled->config->workload && !family.by_port;
	server->workload = server->workload ?: common_workload(build, &family, server);
	if (!server->workload)
		return;

	struct workload *workload = workload_named(build, server->workload);

	/* With several servers, one model anywhere is enough for a no. */
	workload->releasable = reading_min(
		workload->releasable,
		is_known(server->model_count) ? known(server->model_count.value == 0) : server->model_count);
}

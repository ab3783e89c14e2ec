/* What inference servers say of their models, and what their claims mean for host RAM. */
#include "exporter/model/build.h"
#include "exporter/model/urls.h"

/* Whether a model's GPU part is on an integrated GPU. */
static struct reading on_igpu(const struct snapshot *snapshot, enum choice igpu)
{
	bool kinds[KIND_DISCRETE + 1] = { 0 };

	if (igpu != CHOICE_UNSET)
		return known(igpu == CHOICE_YES);
	if (!is_known(snapshot->devices_state))
		return snapshot->devices_state;
	FOR_EACH (device, snapshot->devices)
		kinds[device->kind] |= device->state.reason != REASON_NO_DRIVER;
	if (kinds[KIND_UNKNOWN] || kinds[KIND_INTEGRATED] == kinds[KIND_DISCRETE])
		return unknown(REASON_AMBIGUOUS);
	return known(kinds[KIND_INTEGRATED]);
}

static struct reading carveouts_used(const struct snapshot *snapshot)
{
	struct reading used = known(0);

	FOR_EACH (device, snapshot->devices)
		used = reading_add(used, find_region(device, REGION_CARVEOUT)->used);
	return used;
}

static struct reading claimed_host(const struct snapshot *snapshot, enum choice igpu,
				   const struct loaded_model *model)
{
	if (!is_known(model->size) || is_false(model->gpu_size))
		return model->size;
	if (!is_known(model->gpu_size))
		return model->gpu_size;

	struct reading integrated = on_igpu(snapshot, igpu), carveouts = carveouts_used(snapshot);

	if (!is_true(integrated))
		return is_false(integrated) ? reading_less(model->size, model->gpu_size) : integrated;
	if (!is_known(carveouts))
		return carveouts;
	/* The model may sit in the carve-out, which is not host RAM. */
	return 2 * carveouts.value > model->gpu_size.value ? unknown(REASON_AMBIGUOUS) : model->size;
}

static void add_server(struct build *build, const struct polled_server *polled)
{
	static const char *const origins[] = {
		[CONFIGURED] = "configured", [FOUND_AS_SERVICE] = "service", [FOUND_IN_SHELL] = "shell"
	};
	const struct server_reply *reply = &polled->reply;
	struct server *server = PUSH(build->arena, build->snapshot->servers);

	*server = (struct server){
		.name = polled->config->name,
		.kind = polled->config->kind,
		.url = polled->config->url,
		.origin = origins[polled->config->provenance],
		.version = reply->version,
		.workload = polled->config->workload,
		.up = reply->state.reason == REASON_DISABLED ||
				      (reply->state.reason == REASON_INCOMPLETE && !reply->up)
			      ? reply->state
			      : known(reply->up),
		.model_count = is_known(reply->state) ? known((int64_t)reply->models.count) : reply->state,
	};
	FOR_EACH (model, reply->models)
		*PUSH(build->arena, server->models) = (struct model){
			.name = model->name,
			.family = model->family,
			.quantization = model->quantization,
			.context_tokens = model->context_tokens,
			.expires_at = model->expires_at,
			.claimed = model->size,
			.claimed_gpu = model->gpu_size,
			.claimed_host = claimed_host(build->snapshot, polled->config->igpu, model),
		};
	if (!build->arena->failed)
		tie_server(build, polled, server);
}

/* For between double quotes in YAML. */
static const char *escaped(struct arena *arena, const char *text)
{
	const char *done = "";

	for (size_t plain; text[plain = strcspn(text, "\"\\\n")]; text += plain + 1)
		done = arena_printf(arena, "%s%.*s\\%c", done, (int)plain, text,
				    text[plain] == '\n' ? 'n' : text[plain]);
	return arena_printf(arena, "%s%s", done, text);
}

static void add_unasked(struct build *build, const struct holder *holder)
{
	static const char *const causes[] = {
		[REACH_UNKNOWN] = "its port is not known",
		[REACH_LOOPBACK] = "it is not configured, and discovery is off",
		[REACH_ADDRESS] = "it does not listen on loopback",
		[REACH_NAMESPACE] = "it is in another network namespace",
	};
	const struct process_record *process = holder->process;
	const char *kind = clean_name(build->arena, process->server_kind), *remedy;
	char url[80];

	door_url(&process->door, url, sizeof(url));
	if (process->door.reach == REACH_LOOPBACK)
		remedy = arena_printf(build->arena, "Add --server %s=%s", kind, url);
	else if (process->door.reach == REACH_UNKNOWN && process->named_port)
		remedy = arena_printf(build->arena, "Add --server %s=http://127.0.0.1:%d", kind,
				      process->named_port);
	else if (process->door.reach == REACH_UNKNOWN)
		remedy = arena_printf(build->arena, "Add --server %s=http://127.0.0.1:PORT", kind);
	else
		remedy = arena_printf(
			build->arena,
			"Add this under `servers:` in the configuration%s: - {kind: %s, url: \"%s\", "
			"workload: \"%s\"}",
			process->door.reach == REACH_NAMESPACE ? ", with the port as it is published" : "",
			kind,
			process->door.reach == REACH_NAMESPACE
				? arena_printf(build->arena, "http://127.0.0.1:%d", process->door.port)
				: url,
			escaped(build->arena, holder->workload));
	*PUSH(build->arena, build->snapshot->unasked) =
		(struct unasked){ kind, holder->workload, causes[process->door.reach], remedy };
}

void build_servers(struct build *build)
{
	FOR_EACH (polled, build->registry->servers)
		add_server(build, polled);
	count_models_once(build);
	for (size_t i = 0; i < build->registry->sweep.processes.count && !build->arena->failed; i++)
		if (is_server(build->holders[i].process) && !build->holders[i].head_of)
			add_unasked(build, &build->holders[i]);
}

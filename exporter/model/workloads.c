/* Processes, grouped under names that survive a restart, and what each group costs the host. */
#include "exporter/model/build.h"

#define WORKLOADS_MAX 200
#define OTHER "other"

struct member {
	struct holder *holder;
	const struct cgroup_record *cgroup;
	const char *name;
};

static int by_name(const void *first, const void *second)
{
	const struct member *a = first, *b = second;

	return strcmp(a->name, b->name) ?: ORDER(a->cgroup->kind, b->cgroup->kind) ?: ORDER(a->cgroup, b->cgroup) ?: ORDER(a->holder, b->holder);
}

static struct workload_device *device_entry(struct arena *arena, struct workload *workload,
					    const char *address)
{
	FOR_EACH (entry, workload->devices)
		if (entry->device == address)
			return entry;

	struct workload_device *entry = PUSH(arena, workload->devices);

	entry->device = address;
	return entry;
}

/* Of two cgroups under one name. One that has no limit leaves the two with none. */
static struct reading add_limits(struct reading a, struct reading b, bool first)
{
	return first ? b : applies(a) && applies(b) ? reading_add(a, b) : INAPPLICABLE;
}

static const struct charge *charge_of(const struct build *build, const struct cgroup_record *cgroup)
{
	return &build->registry->cgroups.at[cgroup - build->registry->sweep.cgroups.at].charge;
}

/* A memory.max, and the cgroup that has it. */
struct ceiling {
	const char *folder; /* ends in a slash, so that those below it sort right after it */
	struct reading bytes;
};

static int by_folder(const void *a, const void *b)
{
	return strcmp(((const struct ceiling *)a)->folder, ((const struct ceiling *)b)->folder);
}

/* A limit that several of its cgroups lie under counts once. One that has none leaves them all with none. */
static struct reading common_limit(struct build *build, const struct member *members, size_t count)
{
	LIST(struct ceiling) ceilings = { 0 };
	struct reading sum = known(0);
	const char *counted = NULL;

	for (const struct member *member = members; member < members + count; member++) {
		const struct cgroup_record *cgroup = member->cgroup;
		const struct charge *charge = charge_of(build, cgroup);
		struct reading limit = is_known(cgroup->state) ? charge->limit : cgroup->state;

		if (!applies(limit) || (cgroup->kind == WORKLOAD_PROCESS && !is_known(limit)))
			return INAPPLICABLE;
		if (members->cgroup == members[count - 1].cgroup) /* there is only one */
			return limit;
		if (!is_known(limit))
			sum = limit;
		else if (member == members || member[-1].cgroup != cgroup)
			*PUSH(build->arena, ceilings) = (struct ceiling){
				arena_printf(build->arena, "%.*s/", charge->limit_length, cgroup->path), limit
			};
	}
	SORT(ceilings, by_folder);
	FOR_EACH (ceiling, ceilings) {
		if (counted && after(ceiling->folder, counted))
			continue;
		counted = ceiling->folder;
		sum = reading_add(sum, ceiling->bytes);
	}
	return sum;
}

/* Returns whether its charge includes GTT. */
static bool add_cgroup(struct build *build, struct workload *workload, const struct cgroup_record *cgroup)
{
	const struct charge *charge = charge_of(build, cgroup);

	/* The charge of a whole login session is not this process's, though its limit binds it. */
	if (workload->kind == WORKLOAD_PROCESS)
		return false;
	workload->cgroup_bytes = reading_add(workload->cgroup_bytes,
					     is_known(cgroup->state) ? charge->current : cgroup->state);
	FOR_EACH (dmem, charge->dmem) {
		if (is_false(dmem->used) && !applies(dmem->limit))
			continue;

		struct workload_device *entry =
			device_entry(build->arena, workload, unique_address(build, dmem->address));

		entry->dmem_limit = add_limits(entry->dmem_limit, dmem->limit, !applies(entry->dmem_used));
		entry->dmem_used = reading_add(entry->dmem_used, dmem->used);
	}
	return charge->covers_gtt;
}

/* A list that could not be read may have had any GPU that the workload uses. */
static void mark_unread_dmem(struct build *build, struct workload *workload, const struct member *members,
			     size_t count)
{
	struct reading state = INAPPLICABLE;

	for (size_t i = 0; i < count; i++)
		state = reading_add(state, charge_of(build, members[i].cgroup)->dmem_state);
	if (!is_unknown(state))
		return;
	FOR_EACH (use, workload->uses) {
		struct workload_device *entry = device_entry(build->arena, workload, use->device);

		entry->dmem_used = entry->dmem_limit = state;
	}
}

/* On each GPU that KFD knows and that the process uses in any way. */
static void add_queues(struct build *build, struct workload *workload, const struct holder *holder)
{
	FOR_EACH (device, build->snapshot->devices) {
		const struct kfd_node *node = origin_of(build, device)->node;
		struct reading queues = INAPPLICABLE;

		FOR_EACH (use, holder->clients)
			if (use->device == device->address)
				queues = known(0);
		FOR_EACH (use, holder->kfd)
			if (node && (*use)->gpu_id == node->gpu_id.value && (*use)->queues)
				queues = known((*use)->queues);
		if (!applies(queues) || !applies(device->queues))
			continue;
		if (is_unknown(device->queues))
			queues = device->queues;
		else if (build->registry->sweep.blindness == BLIND_PID_NAMESPACE)
			queues = unknown(REASON_INCOMPLETE);

		struct workload_device *entry = device_entry(build->arena, workload, device->address);

		entry->queues = reading_add(entry->queues, queues);
	}
}

static bool lacks_name(const struct member *member)
{
	enum reason reason = member->cgroup->state.reason;

	if (member->cgroup->kind != WORKLOAD_PROCESS)
		return !member->cgroup->name[0];
	return reason != REASON_NONE && reason != REASON_UNSUPPORTED && reason != REASON_CONTAINERIZED;
}

static void add_workload(struct build *build, const struct member *members, size_t count, const char *name)
{
	const struct cgroup_record *cgroup = members->cgroup;
	struct arena *arena = build->arena;
	struct workload workload = { .name = name,
				     .kind = cgroup->kind,
				     .namespace = clean_name(arena, cgroup->namespace),
				     .pod = clean_name(arena, cgroup->pod),
				     .container = clean_name(arena, cgroup->container) };
	struct reading own_memory = known(0);
	bool covers_gtt = false;

	for (const struct member *member = members; member < members + count; member++) {
		member->holder->workload = name;
		workload.unnamed |= lacks_name(member);
		*PUSH(arena, workload.pids) = member->holder->process->pid;
		uses_add(arena, &workload.uses, &member->holder->clients);
		own_memory = reading_add(own_memory, member->holder->process->memory);
		add_queues(build, &workload, member->holder);
		if (member == members || member[-1].cgroup != member->cgroup)
			covers_gtt = add_cgroup(build, &workload, member->cgroup);
	}
	workload.cgroup_limit = common_limit(build, members, count);
	if (workload.kind != WORKLOAD_PROCESS)
		mark_unread_dmem(build, &workload, members, count);
	SORT(workload.pids, by_number);
	workload.gpu_bytes = uses_total(&workload.uses);
	if (workload.kind == WORKLOAD_PROCESS)
		workload.footprint = reading_add(own_memory, uses_gtt(&workload.uses, true));
	else
		workload.footprint = reading_add(workload.cgroup_bytes,
						 covers_gtt ? INAPPLICABLE : uses_gtt(&workload.uses, false));
	*PUSH(arena, build->snapshot->workloads) = workload;
}

/* A name that looks like one of ours gets a kind too, so that no two workloads can end up with the same. */
static bool is_reserved(const char *name)
{
	const char *suffix = strrchr(name, '(');

	for (size_t i = 0; suffix && workload_kind_names[i]; i++)
		if (equal(after(suffix + 1, workload_kind_names[i]) ?: "", ")"))
			return true;
	return equal(name, OTHER);
}

void build_workloads(struct build *build)
{
	const struct sweep *sweep = &build->registry->sweep;
	LIST(struct member) members = { 0 };

	for (size_t i = 0; i < sweep->processes.count; i++) {
		const struct process_record *process = &sweep->processes.at[i];
		const struct cgroup_record *cgroup = &sweep->cgroups.at[process->cgroup];
		const char *name = cgroup->name[0] ? cgroup->name : process->name;

		/* One whose clients all belong to others, or to no GPU, is no holder. */
		if (build->holders[i].clients.count || build->holders[i].kfd.count || process->server_kind[0])
			*PUSH(build->arena, members) =
				(struct member){ &build->holders[i], cgroup,
						 *name ? clean_name(build->arena, name) : "unnamed" };
	}
	SORT(members, by_name);
	for (size_t first = 0, end; first < members.count; first = end) {
		const struct member *member = &members.at[first];
		const char *name = member->name;

		for (end = first; end < members.count && equal(members.at[end].name, name) &&
				  members.at[end].cgroup->kind == member->cgroup->kind;)
			end++;
		if (is_reserved(name) || (first && equal(member[-1].name, name)))
			name = arena_printf(build->arena, "%s (%s)", name,
					    workload_kind_names[member->cgroup->kind]);
		add_workload(build, member, end - first, name);
	}
}

/* What is known of its size, even if some part is not. */
static int64_t rank(const struct workload *workload)
{
	int64_t bytes = 0;

	FOR_EACH (use, workload->uses)
		if (is_known(use->bytes) && bytes < READING_MAX)
			bytes += use->bytes.value;
	return bytes;
}

static int by_size(const void *first, const void *second)
{
	const struct workload *a = first, *b = second;

	return ORDER(rank(b), rank(a)) ?: strcmp(a->name, b->name);
}

static void fold_into(struct arena *arena, struct workload *other, const struct workload *workload)
{
	FOR_EACH (pid, workload->pids)
		*PUSH(arena, other->pids) = *pid;
	uses_add(arena, &other->uses, &workload->uses);
	other->cgroup_bytes = reading_add(other->cgroup_bytes, workload->cgroup_bytes);
	other->footprint = reading_add(other->footprint, workload->footprint);
	FOR_EACH (device, workload->devices) {
		struct workload_device *entry = device_entry(arena, other, device->device);

		entry->queues = reading_add(entry->queues, device->queues);
		entry->dmem_used = reading_add(entry->dmem_used, device->dmem_used);
	}
}

void fold_workloads(struct build *build)
{
	struct snapshot *snapshot = build->snapshot;
	struct workload other = { .name = OTHER, .kind = WORKLOAD_PROCESS };

	SORT(snapshot->workloads, by_size);
	if (snapshot->workloads.count <= WORKLOADS_MAX)
		return;
	for (size_t i = WORKLOADS_MAX; i < snapshot->workloads.count; i++)
		fold_into(build->arena, &other, &snapshot->workloads.at[i]);
	other.gpu_bytes = uses_total(&other.uses);
	snapshot->workloads.at[WORKLOADS_MAX] = other;
	snapshot->workloads.count = WORKLOADS_MAX + 1;
}

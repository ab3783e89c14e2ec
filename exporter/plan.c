#include "exporter/plan.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/base/tree_watch.h"

#include <errno.h>
#include <stdlib.h>

#define FOR_EACH_JOB(job, plan)                                                                              \
	for (const struct groups *groups_ = (plan)->groups; groups_ < (plan)->groups + SCOPE_COUNT;          \
	     groups_++)                                                                                      \
		FOR_EACH (group_, *groups_)                                                                  \
			for (struct job *job = group_->jobs; job; job = job->next)

static bool has_result(const struct job *job)
{
	return job->wanted && job->phase == JOB_DONE;
}

static void submit(struct plan *plan, struct job *job, int64_t deadline_ns)
{
	/* A job that is still stuck gets no second thread. */
	job->wanted = job->enabled && !job->stuck && job->phase != JOB_RUNNING;
	if (!job->wanted)
		return;
	job->run.deadline_ns = deadline_ns;
	workers_add(plan->workers, job);
}

static bool is_discovered(const struct job *job)
{
	return job->run.server && job->run.server->provenance != CONFIGURED;
}

static void group_free(struct plan *plan, struct group *group)
{
	for (struct job *job = group->jobs, *next; job; job = next) {
		next = job->next;
		workers_drop(plan->workers, job);
	}
	free(group->key);
	*group = (struct group){ 0 };
}

/* A job for each source of this scope, or none. */
static struct group group_new(struct plan *plan, enum scope scope, struct subject subject)
{
	const struct settings *settings = plan->settings;
	struct group group = { .key = strdup(subject.key ?: "") };
	struct job **end = &group.jobs;
	bool whole = group.key;

	for (size_t i = 0; i < settings->switches.count && whole && *group.key; i++) {
		const struct collector *collector = settings->switches.at[i].collector;

		for (const struct source *source = collector->sources; source->read && whole; source++) {
			if (source->scope != scope ||
			    (subject.server && !equal(subject.server->kind, collector->name)))
				continue;
			*end = job_new(source, &settings->sources, subject);
			whole = *end;
			if (!whole)
				break;
			(*end)->collector = i;
			(*end)->enabled = collector_enabled(settings, collector->name);
			end = &(*end)->next;
		}
	}
	if (!whole)
		group_free(plan, &group);
	plan->failed |= !whole;
	return group;
}

/* The configured ones come first. */
static const struct server_config *server_at(const struct plan *plan, size_t i)
{
	const struct config *config = &plan->settings->config;

	return i < config->servers.count ? &config->servers.at[i]
					 : &plan->discovery.at[i - config->servers.count]->config;
}

/* One with an empty key gets no jobs. Past the last, the key is NULL. */
static struct subject subject_at(const struct plan *plan, enum scope scope, size_t i)
{
	const struct config *config = &plan->settings->config;
	const void *list = plan->listers[scope] ? plan->listers[scope]->result : NULL;
	const struct cards *cards = list;
	const struct sweep *sweep = list;

	if (scope == SCOPE_HOST && i == 0)
		return (struct subject){ "host" };
	if (scope == SCOPE_CARD && cards && i < cards->list.count)
		return (struct subject){ cards->list.at[i].name };
	if (scope == SCOPE_CGROUP && sweep && i < sweep->cgroups.count)
		return (struct subject){ is_known(sweep->cgroups.at[i].state) ? sweep->cgroups.at[i].path
									      : "" };
	if (scope == SCOPE_SERVER && i < config->servers.count)
		return (struct subject){ config->servers.at[i].name, &config->servers.at[i] };
	if (scope == SCOPE_SERVER && i - config->servers.count < plan->discovery.count)
		return (struct subject){ plan->discovery.at[i - config->servers.count]->key,
					 server_at(plan, i) };
	return (struct subject){ NULL };
}

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct group *)a)->key ?: "", ((const struct group *)b)->key ?: "");
}

/* Makes the groups match the subjects, and keeps those that stay. New jobs start if there is a deadline. */
static bool regroup(struct plan *plan, enum scope scope, int64_t deadline_ns)
{
	struct groups *groups = &plan->groups[scope], old = *groups;
	size_t count = 0;
	bool same = true;

	for (const char *key; (key = subject_at(plan, scope, count).key); count++)
		same = same && count < old.count && old.at[count].key && equal(old.at[count].key, key);
	groups->followed = true;
	if (same && count == old.count)
		return false;
	groups->at = calloc(count + 1, sizeof(*groups->at));
	groups->count = groups->at ? count : 0;
	plan->failed |= !groups->at;
	SORT(old, by_key);
	for (size_t i = 0; i < groups->count; i++) {
		struct subject subject = subject_at(plan, scope, i);
		struct group wanted = { .key = (char *)subject.key };
		struct group *kept =
			old.count ? bsearch(&wanted, old.at, old.count, sizeof(wanted), by_key) : NULL;

		if (kept && kept->jobs && (wanted.key = strdup(kept->key))) {
			groups->at[i] = (struct group){ wanted.key, kept->jobs };
			kept->jobs = NULL;
			continue;
		}
		groups->at[i] = group_new(plan, scope, subject);
		for (struct job *job = groups->at[i].jobs; job && deadline_ns; job = job->next)
			submit(plan, job, deadline_ns);
	}
	FOR_EACH (group, old)
		group_free(plan, group);
	free(old.at);
	return true;
}

int plan_init(struct plan *plan, const struct settings *settings, struct workers *workers)
{
	*plan = (struct plan){ .settings = settings, .workers = workers };
	regroup(plan, SCOPE_HOST, 0);
	FOR_EACH_JOB (job, plan) {
		if (job->run.source->offset == offsetof(struct registry, cards))
			plan->listers[SCOPE_CARD] = job;
		if (job->run.source->offset == offsetof(struct registry, sweep))
			plan->listers[SCOPE_CGROUP] = job;
	}
	regroup(plan, SCOPE_SERVER, 0);
	return plan->failed ? -ENOMEM : 0;
}

void plan_free(struct plan *plan)
{
	for (int scope = 0; scope < SCOPE_COUNT; scope++) {
		FOR_EACH (group, plan->groups[scope])
			group_free(plan, group);
		free(plan->groups[scope].at);
	}
	discovery_free(&plan->discovery);
}

static bool still_valid(const struct job *job, int64_t now)
{
	return job->run.source->valid_ns && has_result(job) &&
	       now - job->ended_ns < job->run.source->valid_ns &&
	       !is_unknown(*(const struct reading *)job->result);
}

static void submit_scope(struct plan *plan, enum scope scope, int64_t now, int64_t deadline_ns)
{
	FOR_EACH (group, plan->groups[scope]) {
		for (struct job *job = group->jobs; job; job = job->next) {
			if (is_discovered(job))
				job->wanted = false;
			else if (job != plan->listers[SCOPE_CGROUP] && !still_valid(job, now))
				submit(plan, job, deadline_ns);
		}
	}
}

/* Last round's subjects are read along with the lists, so a steady round is one batch. */
void plan_start(struct plan *plan, int64_t deadline_ns)
{
	const struct privileged *privileged = plan->settings->sources.privileged;
	struct job *sweeper = plan->listers[SCOPE_CGROUP];
	int64_t now = now_ns();

	tree_doubt();
	plan->failed = plan->discovered = false;
	for (int scope = 0; scope < SCOPE_COUNT; scope++)
		plan->groups[scope].followed = !plan->listers[scope];
	/* The reader sweeps while the rest is read here, so that nobody has to wait for it. */
	if (privileged && sweeper->enabled && sweeper->phase != JOB_RUNNING)
		privileged->prepare();
	for (enum scope scope = 0; scope < SCOPE_SERVER; scope++)
		submit_scope(plan, scope, now, deadline_ns);
	submit(plan, sweeper, deadline_ns);
	submit_scope(plan, SCOPE_SERVER, now, deadline_ns);
	workers_go(plan->workers);
}

/* A server that was found is asked only once this round's sweep has shown that the port is still its own. */
static bool follow_servers(struct plan *plan, int64_t deadline_ns)
{
	const struct job *sweeper = plan->listers[SCOPE_CGROUP];
	const struct sweep *sweep = sweeper->result;

	if (plan->discovered || !has_result(sweeper) || !is_known(sweep->ran))
		return false;
	plan->discovered = true;
	discovery_update(&plan->discovery, plan->settings, sweep, now_ns());
	regroup(plan, SCOPE_SERVER, 0);
	for (size_t i = 0; i < plan->groups[SCOPE_SERVER].count; i++)
		for (struct job *job = plan->groups[SCOPE_SERVER].at[i].jobs; job; job = job->next)
			if (server_at(plan, i)->pid)
				submit(plan, job, deadline_ns);
	return plan->discovery.count;
}

bool plan_follow(struct plan *plan, int64_t deadline_ns)
{
	bool changed[SCOPE_COUNT] = { 0 }, any = follow_servers(plan, deadline_ns);

	for (int scope = 0; scope < SCOPE_COUNT; scope++) {
		if (!plan->groups[scope].followed && has_result(plan->listers[scope]))
			changed[scope] = regroup(plan, scope, deadline_ns);
		any |= changed[scope];
	}
	/* With other cards, facts about the set-up are out of date. */
	for (struct job *job = plan->groups[SCOPE_HOST].at->jobs; job && changed[SCOPE_CARD]; job = job->next)
		if (job->run.source->valid_ns && has_result(job) && job->run.deadline_ns < deadline_ns)
			submit(plan, job, deadline_ns);
	if (any)
		workers_go(plan->workers);
	return any;
}

int64_t plan_patience_ns(const struct plan *plan)
{
	int64_t patience = 0;

	FOR_EACH_JOB (job, plan)
		if (job->wanted && job->phase != JOB_DONE && job->run.source->patience_ns > patience)
			patience = job->run.source->patience_ns;
	return patience;
}

static void tally(struct collector_result *health, const struct reading *readings, size_t count)
{
	health->runs++;
	for (size_t i = 0; i < count; i++) {
		health->known += is_known(readings[i]);
		if (is_unknown(readings[i]) && health->unknown++ == 0)
			health->reason = readings[i].reason;
	}
}

/* `holder` is the struct whose members the group fills. */
static void gather_group(const struct plan *plan, const struct group *group, void *holder,
			 struct registry *registry)
{
	for (struct job *job = group->jobs; job; job = job->next) {
		const struct source *source = job->run.source;
		struct collector_result *health = &registry->collectors.at[job->collector];
		void *member = (char *)holder + source->offset;
		bool unfollowed = false; /* a list that came in too late for its subjects to be read */

		for (int scope = 0; scope < SCOPE_COUNT; scope++)
			unfollowed |= job == plan->listers[scope] && !plan->groups[scope].followed;
		job->gathered = has_result(job) && !unfollowed;
		if (job->gathered) {
			memcpy(member, job->result, source->size);
			health->took_ns += job->took_ns;
		} else {
			result_blank(source, member, job->enabled ? REASON_TIMEOUT : REASON_DISABLED);
			health->timed_out |= job->enabled;
		}
		tally(health, member, source->readings);
	}
}

void plan_gather(const struct plan *plan, struct arena *arena, struct registry *registry)
{
	FOR_EACH (item, plan->settings->switches)
		PUSH(arena, registry->collectors)->name = item->collector->name;
	arena->failed |= plan->failed;
	if (arena->failed)
		return;
	gather_group(plan, plan->groups[SCOPE_HOST].at, registry, registry);
	for (size_t i = 0; i < registry->cards.list.count; i++)
		gather_group(plan, &plan->groups[SCOPE_CARD].at[i], &registry->cards.list.at[i], registry);
	for (size_t i = 0; i < registry->sweep.cgroups.count; i++)
		gather_group(plan, &plan->groups[SCOPE_CGROUP].at[i], PUSH(arena, registry->cgroups),
			     registry);
	for (size_t i = 0; i < plan->groups[SCOPE_SERVER].count; i++) {
		struct polled_server *server = PUSH(arena, registry->servers);

		server->config = server_at(plan, i);
		if (server->config->provenance == CONFIGURED || (plan->discovered && server->config->pid))
			gather_group(plan, &plan->groups[SCOPE_SERVER].at[i], server, registry);
		else /* it has gone or, without a sweep, may have */
			server->reply.state =
				unknown(plan->discovered ? REASON_UNREACHABLE : REASON_INCOMPLETE);
	}
}

void plan_notes(const struct plan *plan, struct notes *notes)
{
	FOR_EACH_JOB (job, plan) {
		if (job->gathered) {
			FOR_EACH (note, job->files.notes.list)
				notes_add(notes, ROOT_FS, *note);
			notes->arena.failed |= job->files.notes.arena.failed;
		} else if (job->enabled) {
			notes_add(notes, ROOT_FS, (struct note){ NOTE_TIMEOUT, .path = job->name });
		}
	}
}

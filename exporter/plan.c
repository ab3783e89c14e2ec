#include "exporter/plan.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"

#include <errno.h>

static bool has_result(const struct job *job)
{
	return job->wanted && job->phase == JOB_DONE;
}

static void submit(struct plan *plan, struct job *job, int64_t deadline_ns)
{
	/* A job that is still stuck gets no second thread. */
	job->wanted = job->enabled && job->phase != JOB_RUNNING;
	if (!job->wanted)
		return;
	job->run.deadline_ns = deadline_ns;
	workers_add(plan->workers, job);
}

/* Appends a job for each source of this scope, and returns the first. */
static struct job *add_jobs(struct plan *plan, enum scope scope, size_t place, const char *card,
			    const struct server_config *server)
{
	const struct settings *settings = plan->settings;
	struct job **first = &plan->jobs;

	while (*first)
		first = &(*first)->next;

	struct job **end = first;

	for (size_t i = 0; i < settings->switches.count; i++) {
		const struct collector *collector = settings->switches.at[i].collector;

		for (const struct source *source = collector->sources; source->read; source++) {
			if (source->scope != scope || (server && !equal(server->kind, collector->name)))
				continue;
			*end = job_new(source, &settings->sources, card, server);
			if (!*end) {
				plan->failed = true;
				continue;
			}
			(*end)->collector = i;
			(*end)->place = place;
			(*end)->enabled = collector_enabled(settings, collector->name);
			end = &(*end)->next;
		}
	}
	return *first;
}

int plan_init(struct plan *plan, const struct settings *settings, struct workers *workers)
{
	*plan = (struct plan){ .settings = settings, .workers = workers };
	add_jobs(plan, SCOPE_HOST, 0, NULL, NULL);
	for (size_t i = 0; i < settings->config.servers.count; i++)
		add_jobs(plan, SCOPE_SERVER, i, NULL, &settings->config.servers.at[i]);
	return plan->failed ? -ENOMEM : 0;
}

static void drop(struct plan *plan, struct job **link)
{
	struct job *job = *link;

	*link = job->next;
	workers_drop(plan->workers, job);
}

void plan_free(struct plan *plan)
{
	while (plan->jobs)
		drop(plan, &plan->jobs);
}

static bool still_valid(const struct job *job, int64_t now)
{
	return job->run.source->valid_ns && has_result(job) &&
	       now - job->ended_ns < job->run.source->valid_ns &&
	       !is_unknown(*(const struct reading *)job->result);
}

void plan_start(struct plan *plan, int64_t deadline_ns)
{
	int64_t now = now_ns();

	for (struct job *job = plan->jobs; job; job = job->next)
		if (!still_valid(job, now))
			submit(plan, job, deadline_ns);
	workers_go(plan->workers);
}

/* The card's index, or the count if it has gone. It is usually where it was. */
static size_t card_place(const struct cards *cards, const char *name, size_t before)
{
	size_t place = 0;

	if (before < cards->list.count && equal(cards->list.at[before].name, name))
		return before;
	while (place < cards->list.count && !equal(cards->list.at[place].name, name))
		place++;
	return place;
}

static bool has_jobs(const struct plan *plan, const char *card)
{
	for (const struct job *job = plan->jobs; job; job = job->next)
		if (job->run.card && equal(job->run.card, card))
			return true;
	return false;
}

bool plan_follow(struct plan *plan, int64_t deadline_ns)
{
	if (!has_result(plan->jobs))
		return false;

	const struct cards *cards = plan->jobs->result;
	size_t served = 0, previous = SIZE_MAX;
	bool changed = false;

	for (struct job **link = &plan->jobs, *job; (job = *link);) {
		if (job->run.card)
			job->place = card_place(cards, job->run.card, job->place);
		/* After a failure, start over, so that no card is left with only some of its jobs. */
		if (job->run.card && (job->place == cards->list.count || plan->failed)) {
			drop(plan, link);
			changed = true;
			continue;
		}
		if (job->run.card && job->place != previous) {
			served++;
			previous = job->place;
		}
		link = &job->next;
	}
	plan->failed = false;
	if (!changed && served == cards->list.count)
		return false;
	for (size_t i = 0; i < cards->list.count; i++)
		if (!has_jobs(plan, cards->list.at[i].name))
			for (struct job *job = add_jobs(plan, SCOPE_CARD, i, cards->list.at[i].name, NULL);
			     job; job = job->next)
				submit(plan, job, deadline_ns);
	/* Facts about the set-up are out of date now. */
	for (struct job *job = plan->jobs; job; job = job->next)
		if (job->run.source->valid_ns && has_result(job) && job->run.deadline_ns != deadline_ns)
			submit(plan, job, deadline_ns);
	workers_go(plan->workers);
	return true;
}

int64_t plan_patience_ns(const struct plan *plan)
{
	int64_t patience = 0;

	for (const struct job *job = plan->jobs; job; job = job->next)
		if (job->wanted && job->phase != JOB_DONE && job->run.source->patience_ns > patience)
			patience = job->run.source->patience_ns;
	return patience;
}

/* The struct that holds the job's member, or NULL if its card is not in this registry. */
static char *holder_of(const struct job *job, struct arena *arena, struct registry *registry)
{
	if (job->run.server) {
		struct polled_server *server = PUSH(arena, registry->servers);

		server->config = job->run.server;
		return (char *)server;
	}
	if (!job->run.card)
		return (char *)registry;

	size_t place = card_place(&registry->cards, job->run.card, job->place);

	return place < registry->cards.list.count ? (char *)&registry->cards.list.at[place] : NULL;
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

void plan_gather(const struct plan *plan, struct arena *arena, struct registry *registry)
{
	FOR_EACH (item, plan->settings->switches)
		PUSH(arena, registry->collectors)->name = item->collector->name;
	arena->failed |= plan->failed;
	for (const struct job *job = plan->jobs; job && !arena->failed; job = job->next) {
		const struct source *source = job->run.source;
		struct collector_result *health = &registry->collectors.at[job->collector];
		char *holder = holder_of(job, arena, registry);

		if (!holder)
			continue;
		if (has_result(job)) {
			memcpy(holder + source->offset, job->result, source->size);
			health->took_ns += job->took_ns;
		} else {
			result_blank(source, holder + source->offset,
				     job->enabled ? REASON_TIMEOUT : REASON_DISABLED);
			health->timed_out |= job->enabled;
		}
		tally(health, (const struct reading *)(holder + source->offset), source->readings);
	}
}

#include "exporter/scrape.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "exporter/model/model.h"
#include "exporter/plan.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define HELD_UP_NS (50 * MILLISECOND) /* a round that takes longer has met something slow */
#define LONGEST_NS (120 * SECOND)     /* for a one-shot command that makes progress all the while */
#define RELIEF_NS (3 * MILLISECOND)   /* then, between one more thread and the next */

struct scraper {
	const struct settings *settings;
	struct workers *workers;
	struct plan plan;
	struct arena lasting, round;
	const char *replay_of;
	enum collector_state *logged; /* for each collector */
	struct registry registry;
	struct snapshot snapshot;
	bool running, only_metrics;
	int64_t started_ns, deadline_ns, check_ns;
	uint64_t answered; /* at the last check */
};

static const char *replay_label(const struct settings *settings, struct arena *arena)
{
	CLEANUP(reader_close) struct reader files = { .roots = &settings->sources.roots };
	const char *label = trim(read_file(&files, ROOT_FS, "LABEL").data);

	return clean_name(arena, *label ? skip_bom(label) : "A saved machine, not this one");
}

struct scraper *scraper_new(const struct settings *settings)
{
	struct scraper *scraper = calloc(1, sizeof(*scraper));
	struct workers *workers = scraper ? workers_new() : NULL;

	if (!workers) {
		log_error("cannot start collecting: %s", strerror(errno));
		free(scraper);
		return NULL;
	}
	scraper->settings = settings;
	scraper->workers = workers;
	scraper->logged = arena_alloc(&scraper->lasting, settings->switches.count * sizeof(*scraper->logged));
	if (settings->replay)
		scraper->replay_of = replay_label(settings, &scraper->lasting);
	if (plan_init(&scraper->plan, settings, workers) == 0 && !scraper->lasting.failed)
		return scraper;
	log_error("cannot start collecting: %s", strerror(ENOMEM));
	scraper_free(scraper);
	return NULL;
}

void scraper_free(struct scraper *scraper)
{
	if (!scraper)
		return;
	workers_abandon(scraper->workers);
	plan_free(&scraper->plan);
	workers_free(scraper->workers);
	arena_free(&scraper->lasting);
	arena_free(&scraper->round);
	free(scraper);
}

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

void scraper_start(struct scraper *scraper, int64_t timeout_ns, bool only_metrics)
{
	int64_t now = now_ns();

	scraper->only_metrics = only_metrics && (!scraper->running || scraper->only_metrics);
	if (scraper->running) {
		scraper->deadline_ns = earlier(scraper->deadline_ns, now + timeout_ns);
		return;
	}
	scraper->running = true;
	scraper->started_ns = now;
	scraper->deadline_ns = now + timeout_ns;
	scraper->check_ns = now + earlier(HELD_UP_NS, timeout_ns / 4);
	plan_start(&scraper->plan, scraper->deadline_ns);
}

struct workers *scraper_workers(const struct scraper *scraper)
{
	return scraper->workers;
}

int scraper_fd(const struct scraper *scraper)
{
	return workers_fd(scraper->workers);
}

static int64_t round_end_ns(const struct scraper *scraper)
{
	int64_t patient = scraper->settings->sources.one_shot
				  ? scraper->started_ns + plan_patience_ns(&scraper->plan)
				  : 0;

	return patient > scraper->deadline_ns ? patient : scraper->deadline_ns;
}

int scraper_wait_ms(const struct scraper *scraper)
{
	return scraper->running ? ms_until(earlier(scraper->check_ns, round_end_ns(scraper))) : -1;
}

/* A change of state is logged, not every scrape. The first round sets what is usual here. */
static void log_changes(struct scraper *scraper, const struct registry *registry, bool first)
{
	for (size_t i = 0; i < registry->collectors.count; i++) {
		const struct collector_result *result = &registry->collectors.at[i];
		enum collector_state state = collector_state(result);
		enum log_level level = state == STATE_AVAILABLE ? LEVEL_INFO : LEVEL_WARN;

		if (result->runs && state != scraper->logged[i])
			log_at(first ? LEVEL_DEBUG : level, "collector %s is %s%s%s", result->name,
			       state_names[state], result->unknown ? ": " : "", reason_names[result->reason]);
		scraper->logged[i] = state;
	}
}

static void end_round(struct scraper *scraper, int64_t now)
{
	const struct settings *settings = scraper->settings;
	bool first = !applies(scraper->snapshot.version);
	struct registry registry = { .taken_at = time(NULL),
				     .took_ns = now - scraper->started_ns,
				     .page_bytes = settings->sources.page_bytes,
				     .replay_of = scraper->replay_of,
				     .policy = settings->config.policy };

	scraper->running = false;
	workers_abandon(scraper->workers);
	arena_reset(&scraper->round);
	starved = false;
	plan_gather(&scraper->plan, &scraper->round, &registry);
	if (scraper->round.failed)
		return;
	scraper->registry = registry;
	log_changes(scraper, &registry, first);
	(scraper->only_metrics ? model_build_unworded : model_build)(&registry, &scraper->round,
								     &scraper->snapshot);
	scraper->round.failed |= starved;
}

/* No later scrape will finish a one-shot command's work, so its deadline runs from the last progress. */
static void allow_for_progress(struct scraper *scraper, int64_t now)
{
	uint64_t answered = files_answered();

	if (scraper->settings->sources.one_shot && answered != scraper->answered &&
	    now - scraper->started_ns > 2 * HELD_UP_NS && now - scraper->started_ns < LONGEST_NS)
		scraper->deadline_ns = now + scraper->settings->timeout_ns;
	scraper->answered = answered;
}

bool scraper_poll(struct scraper *scraper)
{
	bool done = workers_done(scraper->workers);

	if (!scraper->running)
		return false;

	int64_t now = now_ns();

	allow_for_progress(scraper, now);
	if (plan_follow(&scraper->plan, scraper->deadline_ns))
		done = workers_done(scraper->workers);
	if (done || now >= round_end_ns(scraper)) {
		end_round(scraper, now);
		return true;
	}
	if (now >= scraper->check_ns)
		scraper->check_ns = now + (workers_relieve(scraper->workers) ? RELIEF_NS : HELD_UP_NS);
	return false;
}

const struct snapshot *scraper_snapshot(const struct scraper *scraper)
{
	return scraper->round.failed ? NULL : &scraper->snapshot;
}

const struct snapshot *scraper_collect(struct scraper *scraper)
{
	scraper_start(scraper, scraper->settings->timeout_ns, false);
	do
		poll(&(struct pollfd){ .fd = scraper_fd(scraper), .events = POLLIN }, 1,
		     scraper_wait_ms(scraper));
	while (!scraper_poll(scraper));
	if (!scraper_snapshot(scraper))
		log_error("cannot collect: %s", strerror(ENOMEM));
	return scraper_snapshot(scraper);
}

const struct registry *scraper_registry(const struct scraper *scraper)
{
	return &scraper->registry;
}

void scraper_notes(const struct scraper *scraper, struct notes *notes)
{
	plan_notes(&scraper->plan, notes);
}

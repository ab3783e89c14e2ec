#include "exporter/contention/sampler.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"

#define INTERVAL_NS (250 * MILLISECOND)

struct scraper *sampler_scraper(const struct settings *settings)
{
	static const char *const needed[] = { "drm", "amdgpu", "kfd", NULL };
	static struct settings narrow; /* a stuck worker thread may outlive the command */

	narrow = (struct settings){ .command = settings->command,
				    .sources = settings->sources,
				    .timeout_ns = settings->timeout_ns };
	FOR_EACH (item, settings->switches) {
		bool is_needed = name_index(needed, item->collector->name) >= 0;

		*PUSH(&narrow.arena, narrow.switches) =
			(struct collector_switch){ item->collector, is_needed ? item->choice : CHOICE_NO };
	}
	if (!narrow.arena.failed)
		return scraper_new(&narrow);
	log_error("out of memory");
	return NULL;
}

/* A value that was seen outlasts a later failure to read it. */
static void raise_to(struct reading *peak, struct reading now)
{
	if (!is_known(*peak) || exceeds(now, *peak))
		*peak = now;
}

static struct peak *peak_of(struct sampler *sampler, const struct device *device)
{
	FOR_EACH (peak, sampler->seen->peaks)
		if (equal(peak->device, device->address))
			return peak;

	struct peak *peak = PUSH(sampler->arena, sampler->seen->peaks);

	peak->device = arena_string(sampler->arena, device->address);
	peak->name = arena_string(sampler->arena, device->name ?: "");
	return peak;
}

static void sample(struct sampler *sampler)
{
	const struct snapshot *snapshot = scraper_collect(sampler->scraper);

	raise_to(&sampler->seen->state, snapshot ? snapshot->devices_state : unknown(REASON_INCOMPLETE));
	if (!snapshot)
		return;
	FOR_EACH (device, snapshot->devices) {
		const struct device_region *gtt = find_region(device, REGION_GTT);
		struct peak *peak = peak_of(sampler, device);

		raise_to(&peak->gtt_used, is_unknown(device->state) ? device->state : gtt->used);
		raise_to(&peak->gtt_size, gtt->size);
		raise_to(&peak->queues, device->queues);
		raise_to(&peak->queue_slots, device->queue_slots);
	}
}

static void *watch(void *context)
{
	struct sampler *sampler = context;
	struct timespec next;

	do {
		sample(sampler);

		int64_t next_ns = now_ns() + INTERVAL_NS;

		next = (struct timespec){ next_ns / SECOND, next_ns % SECOND };
	} while (sem_clockwait(&sampler->stop, CLOCK_MONOTONIC, &next) < 0);
	sample(sampler);
	return NULL;
}

int sampler_start(struct sampler *sampler)
{
	sem_init(&sampler->stop, 0, 0);
	return -pthread_create(&sampler->thread, NULL, watch, sampler);
}

void sampler_stop(struct sampler *sampler)
{
	sem_post(&sampler->stop);
	pthread_join(sampler->thread, NULL);
	sem_destroy(&sampler->stop);
}

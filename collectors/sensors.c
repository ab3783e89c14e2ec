/* amdgpu's sensors: from gpu_metrics where its units are sure, and otherwise from hwmon. */
#include "collectors/autosuspend.h"
#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/gpu_metrics.h"
#include "collectors/identity.h"

#include <errno.h>
#include <stdio.h>

#define KEPT (ROOT_SYS | FILE_KEEP)
#define DEFAULT_DELAY_NS (5 * SECOND) /* amdgpu_drv.c */
#define DELAY_MAX_MS INT64_C(86400000)

/* amdgpu_pm.c fixes which channel is which, so the labels need no reading. */
enum channel { EDGE, JUNCTION, MEMORY, SCLK, MCLK, POWER_AVERAGE, POWER_INPUT };
static const char *const channel_files[] = { "temp1_input", "temp2_input",    "temp3_input",  "freq1_input",
					     "freq2_input", "power1_average", "power1_input", NULL };

struct sensor_cache {
	char uevent[512];
	struct identity identity;
	char hwmon[32];	   /* empty until it has been listed */
	unsigned channels; /* a bit for each that it has */
	struct activity activity;
};

/* The uevent is read each time, since another GPU may take over a card's number. */
static struct reading identify(struct run *run, struct sensor_cache *cache)
{
	struct text uevent = read_file(run->files, KEPT, CARD_DEVICE "/uevent", run->card);
	char device[96];

	if (uevent.error)
		return reading_optional(unreadable(uevent.error));
	if (strncmp(uevent.data, cache->uevent, sizeof(cache->uevent) - 1) != 0) {
		*cache = (struct sensor_cache){ 0 };
		COPY(cache->uevent, uevent.data);
		identity_parse_uevent(uevent.data, &cache->identity);
		snprintf(device, sizeof(device), CARD_DEVICE, run->card);
		identity_read_kind(run, device, &cache->identity);
	}
	return equal(cache->identity.driver, "amdgpu") ? known(1) : INAPPLICABLE;
}

/* Uses only files that do not touch the card. An APU has no autosuspend, whatever power/control says. */
static bool may_disturb(struct run *run, struct sensor_cache *cache)
{
	if (cache->identity.kind == KIND_INTEGRATED)
		return true;

	struct text control = read_file(run->files, KEPT, CARD_DEVICE "/power/control", run->card);

	if (control.error == ENOENT || after(control.data, "on"))
		return true;

	struct text text = read_file(run->files, KEPT, CARD_DEVICE "/power/autosuspend_delay_ms", run->card);

	if (after(text.data, "-")) /* never */
		return true;

	struct reading delay_ms = reading_at_most(text_count(text), known(DELAY_MAX_MS));

	return awake_by_itself(&cache->activity, now_ns(),
			       is_known(delay_ms) ? delay_ms.value * MILLISECOND : DEFAULT_DELAY_NS,
			       read_count(run->files, KEPT, CARD_DEVICE "/mem_info_vram_used", run->card));
}

/* With no runtime power management, the file is missing or says `unsupported`. */
static struct reading check_awake(struct run *run)
{
	struct text status = read_file(run->files, KEPT, CARD_DEVICE "/power/runtime_status", run->card);

	if (status.error)
		return status.error == ENOENT ? known(1) : unreadable(status.error);
	if (after(status.data, "active") || after(status.data, "unsupported"))
		return known(1);
	return unknown(after(status.data, "suspend") || after(status.data, "resuming") ? REASON_SUSPENDED
										       : REASON_MALFORMED);
}

/* Anyone may read these files. EPERM is the driver's answer while the card is going down. */
static struct reading sensor_error(int error)
{
	return error == EPERM ? unknown(REASON_SUSPENDED) : unreadable(error);
}

/* Returns an errno, or 0. */
static int list_hwmon(struct run *run, struct sensor_cache *cache)
{
	struct names folders = read_folder(run->files, run->arena, ROOT_SYS, CARD_DEVICE "/hwmon", run->card);

	cache->channels = 0;
	FOR_EACH (folder, folders.list) {
		if (numbered(*folder, "hwmon") < 0)
			continue;

		struct names files = read_folder(run->files, run->arena, ROOT_SYS, CARD_DEVICE "/hwmon/%s",
						 run->card, *folder);

		FOR_EACH (file, files.list) {
			int channel = name_index(channel_files, *file);

			cache->channels |= channel < 0 ? 0 : 1U << channel;
		}
		COPY(cache->hwmon, files.error || !cache->channels ? "" : *folder);
		return files.error;
	}
	return folders.error;
}

static struct reading read_channel(struct run *run, struct sensor_cache *cache, enum channel channel)
{
	if (!(cache->channels & 1U << channel))
		return INAPPLICABLE;

	struct text text = read_file(run->files, KEPT, CARD_DEVICE "/hwmon/%s/%s", run->card, cache->hwmon,
				     channel_files[channel]);
	bool negative = channel <= MEMORY && text.data[0] == '-';

	/* A driver that was loaded again has another hwmon number. */
	if (reason_from_errno(text.error) == REASON_ABSENT)
		cache->hwmon[0] = '\0';
	if (text.error)
		return sensor_error(text.error);
	text.data += negative;
	return reading_times(text_count(text), negative ? -1 : 1);
}

/* Some chips list an average and refuse to give it. */
static struct reading read_power(struct run *run, struct sensor_cache *cache)
{
	struct reading average = read_channel(run, cache, POWER_AVERAGE);

	if (is_known(average) || !(cache->channels & 1U << POWER_INPUT))
		return average;
	return read_channel(run, cache, POWER_INPUT);
}

/* Reads what gpu_metrics did not give for sure. */
static void read_files(struct run *run, struct sensor_cache *cache, struct sensors *sensors)
{
	/* Early firmware puts hundredths of a percent in an APU's table. The driver converts them for this
	 * file. */
	if (!applies(sensors->busy_percent) || cache->identity.kind == KIND_INTEGRATED) {
		struct text text = read_file(run->files, KEPT, CARD_DEVICE "/gpu_busy_percent", run->card);

		if (!text.error || !applies(sensors->busy_percent))
			sensors->busy_percent =
				reading_optional(text.error ? sensor_error(text.error) : text_count(text));
	}
	if (applies(sensors->microwatts))
		return;

	struct reading listed = reading_optional(unreadable(cache->hwmon[0] ? 0 : list_hwmon(run, cache)));

	if (is_unknown(listed)) {
		sensors->microwatts = listed;
		if (!is_known(sensors->table))
			sensors->millidegrees[PROBE_EDGE] = sensors->hertz[GPU_CLOCK_GRAPHICS] = listed;
		return;
	}
	sensors->microwatts = read_power(run, cache);
	if (is_known(sensors->table))
		return;
	sensors->millidegrees[PROBE_EDGE] = read_channel(run, cache, EDGE);
	sensors->millidegrees[PROBE_JUNCTION] = read_channel(run, cache, JUNCTION);
	sensors->millidegrees[PROBE_MEMORY] = read_channel(run, cache, MEMORY);
	sensors->hertz[GPU_CLOCK_GRAPHICS] = read_channel(run, cache, SCLK);
	sensors->hertz[GPU_CLOCK_MEMORY] = read_channel(run, cache, MCLK);
}

static void read_sensors(struct run *run, void *result)
{
	struct sensor_cache *cache = run->state;
	struct sensors *sensors = result;

	sensors->state = identify(run, cache);
	if (!is_known(sensors->state))
		return;

	/* A replay has no card to keep awake. */
	bool wanted = may_disturb(run, cache) || run->options->roots.path[ROOT_REPLIES];

	sensors->state = wanted ? check_awake(run) : unknown(REASON_SUSPENDED);
	if (!is_known(sensors->state))
		return;

	struct text table = read_file(run->files, KEPT | FILE_BINARY, CARD_DEVICE "/gpu_metrics", run->card);

	if (table.error)
		sensors->table = reading_optional(sensor_error(table.error));
	else
		*sensors = gpu_metrics_decode(table.data, table.size);
	sensors->state = known(1);
	read_files(run, cache, sensors);
	sensors->busy_percent = reading_at_most(sensors->busy_percent, known(100));
	note_sensor_read(&cache->activity, now_ns(), sensors->busy_percent);
}

const struct collector sensors_collector = {
	.name = "sensors",
	.help = "load, temperature, power, clocks and throttling of AMD GPUs",
	.sources =
		(const struct source[]){
			{ read_sensors, FILLS_CARD(sensors, sizeof(struct sensors) / sizeof(struct reading)),
			  .state_size = sizeof(struct sensor_cache) },
			{ 0 },
		},
};

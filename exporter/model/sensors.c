/* The sensors that each AMD GPU has, by name. */
#include "exporter/model/build.h"

#define MILLIDEGREES_MIN (-273150)
#define MILLIDEGREES_MAX 250000

static const char *const probe_names[PROBE_COUNT] = { "edge", "junction", "memory", "soc" };
static const char *const clock_names[GPU_CLOCK_COUNT] = { "graphics", "memory", "fabric" };
static const char *const cause_names[CAUSE_COUNT] = { "prochot",     "power_sustained",
						      "power_fast",  "power_slow",
						      "thermal_cpu", "thermal_gpu",
						      "thermal_soc", "other" };

static void add_gauge(struct arena *arena, struct gauges *gauges, const char *name, struct reading value)
{
	if (applies(value))
		*PUSH(arena, *gauges) = (struct gauge){ name, value };
}

static struct reading plausible_temperature(struct reading millidegrees)
{
	return exceeds(known(MILLIDEGREES_MIN), millidegrees)
		       ? unknown(REASON_IMPLAUSIBLE)
		       : reading_at_most(millidegrees, known(MILLIDEGREES_MAX));
}

static void add_sensors(struct arena *arena, struct device *device, const struct sensors *sensors)
{
	bool read = is_known(sensors->state);
	struct reading table = read ? sensors->table : sensors->state;

	device->busy_percent = read ? sensors->busy_percent : sensors->state;
	device->microwatts = read ? sensors->microwatts : sensors->state;
	/* Throttling is told only for APUs, but a table that cannot be decoded is worth knowing of. */
	if (is_unknown(table) && (read || device->kind != KIND_DISCRETE))
		add_gauge(arena, &device->throttled, NULL, table);
	if (!read) {
		add_gauge(arena, &device->temperatures, NULL, sensors->state);
		add_gauge(arena, &device->clocks, NULL, sensors->state);
		return;
	}
	for (size_t i = 0; i < PROBE_COUNT; i++)
		add_gauge(arena, &device->temperatures, probe_names[i],
			  plausible_temperature(sensors->millidegrees[i]));
	for (size_t i = 0; i < GPU_CLOCK_COUNT; i++)
		add_gauge(arena, &device->clocks, clock_names[i], sensors->hertz[i]);
	for (size_t i = 0; i < CAUSE_COUNT; i++) {
		add_gauge(arena, &device->throttled, cause_names[i], sensors->throttled[i]);
		add_gauge(arena, &device->throttle_ticks, cause_names[i], sensors->throttle_ticks[i]);
	}
}

void build_sensors(struct build *build)
{
	FOR_EACH (device, build->snapshot->devices)
		if (equal(device->driver, "amdgpu"))
			add_sensors(build->arena, device, &origin_of(build, device)->card->sensors);
}

/* One line of a GPU's sensors. The throttle counters are left out, since only their growth has meaning. */
#include "exporter/view/status_sensors.h"

struct facts {
	struct fact *at;
	size_t count;
};

static void add_figure(struct document *doc, struct facts *facts, const char *label, struct reading reading,
		       double divisor, const char *unit)
{
	const char *text = arena_printf(&doc->arena, "%.0f%s", (double)reading.value / divisor, unit);

	*PUSH(&doc->arena, *facts) = (struct fact){ label, reading_cell(doc, reading, text) };
}

static const char *name_or(const struct gauge *gauge, const char *fallback)
{
	return has_text(gauge->name) ? gauge->name : fallback;
}

static const struct gauge *highest(const struct gauges *gauges)
{
	const struct gauge *found = NULL;

	FOR_EACH (gauge, *gauges)
		if (is_known(gauge->value) && (!found || exceeds(gauge->value, found->value)))
			found = gauge;
	return found;
}

void describe_sensors(struct document *doc, const struct device *device)
{
	const struct gauge *warmest = highest(&device->temperatures); /* there is room for one */
	struct facts facts = { 0 };

	add_figure(doc, &facts, "busy", device->busy_percent, 1, "%");
	add_figure(doc, &facts, "power", device->microwatts, 1e6, " W");
	FOR_EACH (gauge, device->temperatures)
		if (!is_known(gauge->value) || gauge == warmest)
			add_figure(doc, &facts, name_or(gauge, "temperature"), gauge->value, 1e3, " C");
	FOR_EACH (gauge, device->clocks)
		add_figure(doc, &facts, name_or(gauge, "clocks"), gauge->value, 1e6, " MHz");
	FOR_EACH (gauge, device->throttled)
		if (!is_false(gauge->value))
			*PUSH(&doc->arena, facts) =
				(struct fact){ is_known(gauge->value) ? "throttled by" : "throttling",
					       reading_cell(doc, gauge->value, name_or(gauge, "other")) };
	if (!doc->arena.failed)
		add_facts(doc, "Sensors", facts.at, facts.count);
}

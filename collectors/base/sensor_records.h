/* What one card's sensors tell. */
#pragma once

#include "collectors/base/reading.h"

enum probe { PROBE_EDGE, PROBE_JUNCTION, PROBE_MEMORY, PROBE_SOC, PROBE_COUNT };
enum gpu_clock { GPU_CLOCK_GRAPHICS, GPU_CLOCK_MEMORY, GPU_CLOCK_FABRIC, GPU_CLOCK_COUNT };

/* In the order of the counters in gpu_metrics 3.0, which has none for the last. */
enum cause {
	CAUSE_PROCHOT,
	CAUSE_POWER_SUSTAINED,
	CAUSE_POWER_FAST,
	CAUSE_POWER_SLOW,
	CAUSE_THERMAL_CPU,
	CAUSE_THERMAL_GPU,
	CAUSE_THERMAL_SOC,
	CAUSE_OTHER,
	CAUSE_COUNT,
};

/* Nothing but readings. */
struct sensors {
	struct reading state; /* unknown if the card was not read, and then the rest means nothing */
	struct reading table; /* whether gpu_metrics was decoded; does not apply if there is none */
	struct reading busy_percent, microwatts;
	struct reading millidegrees[PROBE_COUNT], hertz[GPU_CLOCK_COUNT];
	struct reading throttled[CAUSE_COUNT], throttle_ticks[CAUSE_COUNT];
};

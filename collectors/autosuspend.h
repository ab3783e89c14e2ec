/* Each read of a sensor restarts a card's autosuspend timer, so an idle card has to be left alone. */
#pragma once

#include "collectors/base/reading.h"

/* What is remembered of one card. Starts zeroed. */
struct activity {
	int64_t read_ns;   /* when its sensors were last read; 0 if never */
	int64_t proven_ns; /* when it was last found in use by something other than those sensors */
	bool busy;	   /* by that last read */
	struct reading vram_used;
};

/* Whether a card that is awake now would be so without our reads. Call it once a scrape. */
bool awake_by_itself(struct activity *activity, int64_t now, int64_t delay_ns, struct reading vram_used);

void note_sensor_read(struct activity *activity, int64_t now, struct reading busy_percent);

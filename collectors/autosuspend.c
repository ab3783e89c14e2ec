#include "collectors/autosuspend.h"

#include "collectors/base/clock.h"

#define BUSY_PERCENT 5
/* A load figure can stick, so it is believed only for so long without other proof. */
#define BUSY_TRUST_NS (300 * SECOND)

bool awake_by_itself(struct activity *activity, int64_t now, int64_t delay_ns, struct reading vram_used)
{
	/* With amdgpu's 5 s this is 9 s, so that scrapes 10 s apart all get a reading. */
	int64_t rest_ns = delay_ns / 5 * 9 > SECOND ? delay_ns / 5 * 9 : SECOND;
	bool moved = exceeds(vram_used, activity->vram_used) || exceeds(activity->vram_used, vram_used);

	activity->vram_used = vram_used;
	if (moved || !activity->read_ns || now - activity->read_ns >= rest_ns) {
		activity->proven_ns = now;
		return true;
	}
	return activity->busy && now - activity->proven_ns < BUSY_TRUST_NS;
}

void note_sensor_read(struct activity *activity, int64_t now, struct reading busy_percent)
{
	activity->read_ns = now;
	activity->busy = is_known(busy_percent) && busy_percent.value >= BUSY_PERCENT;
}

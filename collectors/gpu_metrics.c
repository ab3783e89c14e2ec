/* The layouts are those of the kernel's kgd_pp_interface.h. Fields are little-endian. */
#include "collectors/gpu_metrics.h"

#include "collectors/base/arena.h"

#define HEADER_BYTES 4
#define MEGA INT64_C(1000000)
#define BIT(number) (UINT64_C(1) << (number))

static uint64_t bits_at(const uint8_t *table, size_t offset, size_t bytes)
{
	uint64_t bits = 0;

	while (bytes--)
		bits = bits << 8 | table[offset + bytes];
	return bits;
}

/* The driver fills the table with ones, and then writes what the chip has. */
static bool is_filled(const uint8_t *table, size_t offset, size_t bytes)
{
	return bits_at(table, offset, bytes) != UINT64_MAX >> (64 - 8 * bytes);
}

static struct reading field(const uint8_t *table, size_t offset, size_t bytes, int64_t factor)
{
	return is_filled(table, offset, bytes) ? known((int64_t)bits_at(table, offset, bytes) * factor)
					       : INAPPLICABLE;
}

static void decode_causes(const uint8_t *table, size_t offset, size_t bytes, const uint64_t *masks,
			  struct sensors *out)
{
	uint64_t rest = bits_at(table, offset, bytes);

	if (!is_filled(table, offset, bytes))
		return;
	for (enum cause cause = CAUSE_POWER_SUSTAINED; cause < CAUSE_OTHER; cause++) {
		out->throttled[cause] = known((rest & masks[cause]) != 0);
		rest &= ~masks[cause];
	}
	out->throttled[CAUSE_OTHER] = known(rest != 0);
}

static void decode_1_3(const uint8_t *table, struct sensors *out)
{
	out->millidegrees[PROBE_EDGE] = field(table, 4, 2, 1000);
	out->millidegrees[PROBE_JUNCTION] = field(table, 6, 2, 1000);
	out->millidegrees[PROBE_MEMORY] = field(table, 8, 2, 1000);
	out->busy_percent = field(table, 16, 2, 1);
	out->microwatts = field(table, 22, 2, MEGA);
	out->hertz[GPU_CLOCK_GRAPHICS] = field(table, 54, 2, MEGA);
	out->hertz[GPU_CLOCK_MEMORY] = field(table, 58, 2, MEGA);
}

/* Activity and power are left out: their units differ by chip and firmware. */
static void decode_2(const uint8_t *table, struct sensors *out)
{
	/* The firmware's own bits. Past these, their meaning differs by chip. */
	static const uint64_t firmware_masks[CAUSE_COUNT] = {
		[CAUSE_POWER_SUSTAINED] = BIT(0),     [CAUSE_POWER_FAST] = BIT(1),
		[CAUSE_POWER_SLOW] = BIT(2) | BIT(3), [CAUSE_THERMAL_CPU] = BIT(4),
		[CAUSE_THERMAL_GPU] = BIT(5),	      [CAUSE_THERMAL_SOC] = BIT(6),
	};
	/* From 2.2 the driver translates them, to the SMU_THROTTLER bits of amdgpu_smu.h. */
	static const uint64_t driver_masks[CAUSE_COUNT] = {
		[CAUSE_POWER_SUSTAINED] = BIT(4),     [CAUSE_POWER_FAST] = BIT(5),
		[CAUSE_POWER_SLOW] = BIT(6) | BIT(7), [CAUSE_THERMAL_CPU] = BIT(33),
		[CAUSE_THERMAL_GPU] = BIT(32),	      [CAUSE_THERMAL_SOC] = BIT(37),
	};

	out->millidegrees[PROBE_EDGE] = field(table, 4, 2, 10);
	out->millidegrees[PROBE_SOC] = field(table, 6, 2, 10);
	/* Rembrandt, Phoenix and Raphael fill only the averages, and their fabric's repeats the memory's. */
	out->hertz[GPU_CLOCK_GRAPHICS] = field(table, is_filled(table, 76, 2) ? 76 : 64, 2, MEGA);
	out->hertz[GPU_CLOCK_MEMORY] = field(table, is_filled(table, 80, 2) ? 80 : 68, 2, MEGA);
	out->hertz[GPU_CLOCK_FABRIC] = field(table, 82, 2, MEGA);
	if (table[3] >= 2)
		decode_causes(table, 120, 8, driver_masks, out);
	else
		decode_causes(table, 108, 4, firmware_masks, out);
}

static void decode_3_0(const uint8_t *table, struct sensors *out)
{
	out->millidegrees[PROBE_EDGE] = field(table, 4, 2, 10);
	out->millidegrees[PROBE_SOC] = field(table, 6, 2, 10);
	out->busy_percent = field(table, 42, 2, 1);
	out->microwatts = field(table, 112, 4, 1000);
	out->hertz[GPU_CLOCK_GRAPHICS] = field(table, 174, 2, MEGA);
	out->hertz[GPU_CLOCK_FABRIC] = field(table, 182, 2, MEGA);
	out->hertz[GPU_CLOCK_MEMORY] = field(table, 186, 2, MEGA);
	for (size_t cause = 0; cause < CAUSE_OTHER; cause++)
		out->throttle_ticks[cause] = field(table, 228 + 4 * cause, 4, 1);
}

static const struct layout {
	uint8_t format, revision;
	size_t size;
	void (*decode)(const uint8_t *table, struct sensors *out);
} layouts[] = {
	{ 1, 3, 120, decode_1_3 }, { 2, 1, 120, decode_2 }, { 2, 2, 128, decode_2 },
	{ 2, 3, 152, decode_2 },   { 2, 4, 168, decode_2 }, { 3, 0, 264, decode_3_0 },
};

/* The size that the header states, or 0 if the file is not that long or has more in it. */
static size_t stated_size(const uint8_t *table, size_t size)
{
	size_t stated = size >= HEADER_BYTES ? bits_at(table, 0, 2) : 0;

	/* Tools that copy sysfs pad each file to its nominal size. */
	while (size > stated && table[size - 1] == 0)
		size--;
	return size == stated && stated >= HEADER_BYTES ? stated : 0;
}

struct sensors gpu_metrics_decode(const void *data, size_t size)
{
	const uint8_t *table = data;
	size_t stated = stated_size(table, size);
	struct sensors out = { .table = unknown(stated ? REASON_UNSUPPORTED : REASON_MALFORMED) };

	for (const struct layout *layout = layouts; stated && layout < layouts + COUNT(layouts); layout++) {
		if (layout->format != table[2] || layout->revision != table[3])
			continue;
		out.table = layout->size == stated ? known(1) : unknown(REASON_MALFORMED);
		if (is_known(out.table))
			layout->decode(table, &out);
	}
	return out;
}

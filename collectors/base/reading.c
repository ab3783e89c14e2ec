#include "collectors/base/reading.h"

#include <errno.h>
#include <stddef.h>

const char *const reason_names[REASON_COUNT + 1] = {
	[REASON_INAPPLICABLE] = "",
	[REASON_NONE] = "",
	[REASON_NO_DEVICE] = "no_device",
	[REASON_NO_DRIVER] = "no_driver",
	[REASON_ABSENT] = "absent",
	[REASON_UNSUPPORTED] = "unsupported",
	[REASON_DISABLED] = "disabled",
	[REASON_DENIED] = "denied",
	[REASON_MALFORMED] = "malformed",
	[REASON_IMPLAUSIBLE] = "implausible",
	[REASON_SUSPENDED] = "suspended",
	[REASON_TIMEOUT] = "timeout",
	[REASON_UNREACHABLE] = "unreachable",
	[REASON_BAD_RESPONSE] = "bad_response",
	[REASON_INCOMPLETE] = "incomplete",
	[REASON_AMBIGUOUS] = "ambiguous",
	[REASON_CONTAINERIZED] = "containerized",
};

struct reading reading_add(struct reading a, struct reading b)
{
	if (is_unknown(a) || !applies(b))
		return a;
	if (is_unknown(b) || !applies(a))
		return b;
	return reading_at_most(known(a.value + b.value), known(READING_MAX));
}

struct reading reading_less(struct reading a, struct reading b)
{
	if (!is_known(a) || !applies(b) || a.value == 0)
		return a;
	if (is_unknown(b))
		return b;
	return known(a.value > b.value ? a.value - b.value : 0);
}

struct reading reading_min(struct reading a, struct reading b)
{
	/* Nothing is less than zero, whatever the other amount is. */
	if (is_false(a) || is_false(b))
		return known(0);
	if (is_unknown(a) || !applies(b))
		return a;
	if (is_unknown(b) || !applies(a))
		return b;
	return a.value <= b.value ? a : b;
}

struct reading reading_times(struct reading reading, int64_t factor)
{
	if (!is_known(reading))
		return reading;
	if (__builtin_mul_overflow(reading.value, factor, &reading.value))
		return unknown(REASON_IMPLAUSIBLE);
	return reading_at_most(reading, known(READING_MAX));
}

struct reading reading_at_most(struct reading reading, struct reading bound)
{
	return exceeds(reading, bound) ? unknown(REASON_IMPLAUSIBLE) : reading;
}

struct reading reading_optional(struct reading reading)
{
	return reading.reason == REASON_ABSENT ? INAPPLICABLE : reading;
}

enum reason reason_from_errno(int error)
{
	switch (error) {
	case 0:
		return REASON_NONE;
	case ENOENT:
	case ENOTDIR:
	case ENODEV:
	case ENXIO:
	case ESRCH:
		return REASON_ABSENT;
	case EACCES:
	case EPERM:
		return REASON_DENIED;
	case EOPNOTSUPP:
	case EINVAL: /* how sysfs and hwmon say that this chip has no such value */
	case ENODATA:
		return REASON_UNSUPPORTED;
	case EBUSY:
		return REASON_SUSPENDED;
	case ETIMEDOUT:
		return REASON_TIMEOUT;
	case ENOMEM:
	case EMFILE:
	case ENFILE:
		return REASON_INCOMPLETE;
	default:
		return REASON_MALFORMED;
	}
}

#include "collectors/base/size.h"

#include "collectors/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

static const struct unit size_units[] = {
	{ "", 1 },
	{ "B", 1 },
	{ "K", KIB },
	{ "Ki", KIB },
	{ "KiB", KIB },
	{ "KB", 1000 },
	{ "M", MIB },
	{ "Mi", MIB },
	{ "MiB", MIB },
	{ "MB", 1000000 },
	{ "G", GIB },
	{ "Gi", GIB },
	{ "GiB", GIB },
	{ "GB", 1000000000 },
	{ "T", 1024 * GIB },
	{ "Ti", 1024 * GIB },
	{ "TiB", 1024 * GIB },
	{ "TB", 1000000000000 },
	{ NULL },
};

static const struct unit *find_unit(const struct unit *units, const char *text)
{
	text = after(text, "\xc2\xa0") ?: text; /* web pages put a no-break space before a unit */
	text += strspn(text, BLANKS);

	size_t length = strcspn(text, BLANKS);

	if (text[length + strspn(text + length, BLANKS)])
		return NULL;
	for (; units->name; units++)
		if (strlen(units->name) == length && strncasecmp(units->name, text, length) == 0)
			return units;
	return NULL;
}

int amount_parse(const char *text, const struct unit *units, int64_t *amount)
{
	text += strspn(text, BLANKS);

	const char *point = text + strspn(text, DIGITS), *fraction = point + (*point == '.');
	size_t places = strspn(fraction, DIGITS);
	const struct unit *unit = find_unit(units, fraction + places);
	int64_t part = 0;

	if (point == text && places == 0)
		return -EINVAL;
	if (fraction[places] == ',')
		return -EDOM;
	/* Whoever types 7.5 with no unit does not mean bytes. */
	if (!unit || (unit->factor == 1 && strspn(fraction, "0") < places))
		return -EINVAL;
	/* From the last digit to the first, so that any number of them is exact and none overflows. */
	while (places--)
		part = (part + (fraction[places] - '0') * unit->factor) / 10;

	struct reading whole = point == text ? known(0) : parse_leading(text, &text);
	struct reading total = reading_add(reading_times(whole, unit->factor), known(part));

	if (!is_known(total))
		return -ERANGE;
	*amount = total.value;
	return 0;
}

int size_parse(const char *text, int64_t *bytes)
{
	return amount_parse(text, size_units, bytes);
}

const char *size_format(struct arena *arena, int64_t bytes)
{
	static const char prefixes[] = "KMGTPE";
	const char *prefix = prefixes;
	double amount = (double)bytes / KIB;

	if (bytes < KIB)
		return arena_printf(arena, "%" PRId64 " B", bytes);
	/* What would round to 1024.0 belongs to the next unit. */
	for (; amount >= 1023.95; prefix++)
		amount /= 1024;
	return arena_printf(arena, "%.1f %ciB", amount, *prefix);
}

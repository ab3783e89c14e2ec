#include "exporter/http/negotiation.h"

#include "collectors/base/clock.h"
#include "collectors/base/size.h"
#include "collectors/base/text.h"

#include <strings.h>

#define FULL_QUALITY 1000
/* A round is shared, so one impatient client must not make it too short for a healthy machine. */
#define SHORTEST_TIMEOUT_NS (50 * MILLISECOND)

struct offer {
	const char *name, *version; /* a client that names no version takes any */
	size_t offset;		    /* of its quality */
};

#define AT(field) offsetof(struct preferences, field)

static const struct offer types[] = {
	{ "application/openmetrics-text", "1.0.0", AT(openmetrics) },
	{ "text/plain", "0.0.4", AT(text) },
	{ "text/*", NULL, AT(any_type) },
	{ "*/*", NULL, AT(any_type) },
	{ NULL },
};

static const struct offer codings[] = {
	{ "gzip", NULL, AT(gzip) },
	{ "x-gzip", NULL, AT(gzip) },
	{ "*", NULL, AT(any_coding) },
	{ NULL },
};

static bool same_word(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || text[0] != '"' || text[length - 1] != '"')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* The quality that "version=1.0.0;q=0.5" gives an offer, or -1 if it is garbled or about another version. */
static int parse_parameters(char *parameters, const struct offer *offer)
{
	static const struct unit thousandths[] = { { "", FULL_QUALITY }, { NULL } };
	int64_t quality = FULL_QUALITY;

	while (parameters) {
		char *value = strsep(&parameters, ";");
		const char *key = trim(strsep(&value, "="));

		if (!value)
			continue;
		value = unquote(trim(value));
		if (same_word(key, "version") && offer->version && !equal(value, offer->version))
			return -1;
		if (same_word(key, "q") && amount_parse(value, thousandths, &quality) < 0)
			return -1;
	}
	return quality <= FULL_QUALITY ? (int)quality : -1;
}

static void add_item(struct preferences *preferences, const struct offer *offer, char *item)
{
	const char *name = trim(strsep(&item, ";"));

	while (offer->name && !same_word(name, offer->name))
		offer++;
	if (!offer->name)
		return;

	struct quality *best = (struct quality *)((char *)preferences + offer->offset);
	int quality = parse_parameters(item, offer);

	if (quality >= best->thousandths)
		*best = (struct quality){ true, quality };
}

static void add_list(struct preferences *preferences, const struct offer *offers, const char *list)
{
	while (*list) {
		char item[MAX_LIST_ITEM_BYTES + 1];
		size_t length = strcspn(list, ",");

		if (length < sizeof(item)) {
			memcpy(item, list, length);
			item[length] = '\0';
			add_item(preferences, offers, item);
		}
		list += length + (list[length] == ',');
	}
}

void preferences_add(struct preferences *preferences, const char *name, const char *value)
{
	static const struct unit seconds[] = { { "", SECOND }, { NULL } };
	int64_t patience_ns;

	if (same_word(name, "Accept"))
		add_list(preferences, types, value);
	else if (same_word(name, "Accept-Encoding"))
		add_list(preferences, codings, value);
	else if (same_word(name, "X-Prometheus-Scrape-Timeout-Seconds") &&
		 amount_parse(value, seconds, &patience_ns) == 0)
		preferences->patience_ns = patience_ns;
}

/* What is said of a thing by name overrides what a wildcard says. */
static int quality_of(struct quality named, struct quality wildcard)
{
	return named.stated ? named.thousandths : wildcard.thousandths;
}

/* Only a client that names OpenMetrics gets it. */
enum format preferred_format(const struct preferences *preferences)
{
	int openmetrics = preferences->openmetrics.thousandths;

	if (openmetrics > 0 && openmetrics >= quality_of(preferences->text, preferences->any_type))
		return FORMAT_OPENMETRICS;
	return FORMAT_TEXT;
}

bool accepts_gzip(const struct preferences *preferences)
{
	return quality_of(preferences->gzip, preferences->any_coding) > 0;
}

int64_t preferred_timeout_ns(const struct preferences *preferences, int64_t longest_ns)
{
	int64_t timeout_ns = preferences->patience_ns / 10 * 9; /* the rest is for the reply to arrive */

	if (preferences->patience_ns <= 0)
		return longest_ns;
	if (timeout_ns < SHORTEST_TIMEOUT_NS)
		timeout_ns = SHORTEST_TIMEOUT_NS;
	return timeout_ns < longest_ns ? timeout_ns : longest_ns;
}

/* What a request's headers ask for. Anything that cannot be understood counts as not said. */
#pragma once

#include "exporter/view/exposition.h"

#define MAX_LIST_ITEM_BYTES 255 /* of one item of Accept or Accept-Encoding, with its parameters */

struct quality {
	bool stated;
	int thousandths;
};

/* Starts zeroed. */
struct preferences {
	struct quality openmetrics, text, any_type, gzip, any_coding;
	int64_t patience_ns; /* how long the scraper will wait; 0 if it does not say */
};

/* Call it for every header, repeated ones too. */
void preferences_add(struct preferences *preferences, const char *name, const char *value);

enum format preferred_format(const struct preferences *preferences);
bool accepts_gzip(const struct preferences *preferences);
int64_t preferred_timeout_ns(const struct preferences *preferences, int64_t longest_ns);

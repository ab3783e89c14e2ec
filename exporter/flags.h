/* Every flag but the collectors' switches, and how each is stored. */
#pragma once

#include "exporter/commands/commands.h"

#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:10488"

/* What a setter is given. */
struct setting {
	struct settings *settings;
	void *member;
	const char *value;
	struct failure *failure;
};

struct flag {
	const char *name;
	const char *value_name; /* NULL if it takes no value */
	const char *help;
	int (*set)(struct setting setting);
	size_t offset;	      /* of the member that it sets */
	const char *commands; /* those that take it, as "a, b"; NULL for all */
};

extern const struct flag flags[]; /* ends with an empty one */

bool flag_applies(const struct flag *flag, const struct command *command);

/* Prefers the command's own flag, and else finds another command's, which makes a better error. */
const struct flag *flag_find(const struct command *command, const char *name);

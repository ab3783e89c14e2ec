/* The boot parameters that bear on GPU memory, split as kernel/params.c does it. */
#include "collectors/setup_boot.h"

#include "collectors/base/text.h"

#include <ctype.h>

#define PARAMETERS_MAX 64

/* Cuts the next word out of `*rest`, less its quotes. NULL at the end. */
static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, " \t\r\n"), *from = word, *to = word;
	bool quoted = false;

	if (!*word)
		return NULL;
	for (; *from && (quoted || !isspace((unsigned char)*from)); from++) {
		if (*from == '"')
			quoted = !quoted;
		else
			*to++ = *from;
	}
	*rest = *from ? from + 1 : from;
	*to = '\0';
	return word;
}

static bool is_relevant(const struct boot_parameter *parameter)
{
	static const char *const modules[] = { "amdgpu", "ttm", "amdttm", NULL };
	static const char *const names[] = { "gttsize", "pages_limit", "page_pool_size", NULL };

	return name_index(modules, parameter->module) >= 0 || name_index(names, parameter->name) >= 0;
}

/* False if the word is not MODULE.NAME[=VALUE]. */
static bool parse_word(char *word, struct boot_parameter *parameter)
{
	char *key = strsep(&word, "="), *dot = strchr(key, '.');

	if (!dot || strchr(key, '/'))
		return false;
	for (char *dash = key; (dash = strchr(dash, '-'));)
		*dash = '_';
	*dot = '\0';
	COPY(parameter->module, key);
	COPY(parameter->name, dot + 1);
	COPY(parameter->value, word ?: "");
	return true;
}

/* Of a repeated parameter the last counts. */
static void remember(struct arena *arena, struct host_setup *setup, const struct boot_parameter *parameter)
{
	FOR_EACH (earlier, setup->parameters) {
		if (equal(earlier->module, parameter->module) && equal(earlier->name, parameter->name)) {
			*earlier = *parameter;
			return;
		}
	}
	if (setup->parameters.count < PARAMETERS_MAX)
		*PUSH(arena, setup->parameters) = *parameter;
}

void read_boot_parameters(struct run *run, struct host_setup *setup)
{
	struct text text = read_file(run->files, ROOT_PROC, "cmdline");

	setup->boot = text.error ? reading_optional(unreadable(text.error)) : known(1);
	/* What follows `--` is for init. */
	for (char *word, *rest = text.data; (word = next_word(&rest)) && !equal(word, "--");) {
		struct boot_parameter parameter = { 0 };

		if (parse_word(word, &parameter) && is_relevant(&parameter))
			remember(run->arena, setup, &parameter);
	}
	FOR_EACH (parameter, setup->parameters)
		if (path_exists(run->files, ROOT_SYS, "module/%s/parameters", parameter->module))
			parameter->listed = known(path_exists(run->files, ROOT_SYS, "module/%s/parameters/%s",
							      parameter->module, parameter->name));
}

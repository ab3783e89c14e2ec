#include "exporter/options.h"

#include "adapters/adapters.h"
#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/collectors.h"
#include "exporter/flags.h"

#include <errno.h>

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (equal(command->name, name))
			return command;
	return NULL;
}

static int parse_switch(struct settings *settings, const char *flag, bool has_value, struct failure *failure)
{
	const char *off = after(flag, "no-"), *name = after(off ?: flag, "collector."), *names = "";

	if (!name)
		return refuse(failure, "unknown flag --%s; see --help", flag);

	struct collector_switch *found = find_switch(settings, name);

	if (!found) {
		FOR_EACH (item, settings->switches)
			names = and_name(&settings->arena, names, item->collector->name);
		return refuse(failure, "--%s: unknown collector '%s' (known: %s)", flag, name, names);
	}
	if (has_value)
		return refuse(failure, "--%s takes no value; use --collector.%s or --no-collector.%s", flag,
			      name, name);
	found->choice = off ? CHOICE_NO : CHOICE_YES;
	return 0;
}

/* Returns how many arguments it used, or a negative errno. `next` is NULL at the end. */
static int parse_flag(struct settings *settings, const char *argument, const char *next,
		      struct failure *failure)
{
	const char *text = equal(argument, "-h") ? "help" : after(argument, "--");

	if (!text && (*argument != '-' || !argument[1]) && settings->command->operand && !settings->operand) {
		settings->operand = argument;
		return 1;
	}
	if (!text && find_command(argument))
		return refuse(failure, "unexpected argument '%s'; the command comes first, then its flags",
			      argument);
	if (!text)
		return refuse(failure, "%s '%s'; see --help",
			      *argument == '-' ? "unknown flag" : "unexpected argument", argument);

	const char *equals = strchr(text, '='), *value = equals ? equals + 1 : NULL;
	const char *name = arena_copy(&settings->arena, text, strcspn(text, "="));
	const struct flag *flag = flag_find(settings->command, name);

	if (!flag)
		return parse_switch(settings, name, equals, failure) ?: 1;
	if (!flag_applies(flag, settings->command))
		return refuse(failure, "--%s is a flag of '%s', not of '%s'", name, flag->commands,
			      settings->command->name);
	if (!flag->value_name && equals)
		return refuse(failure, "--%s takes no value", name);
	if (flag->value_name && !equals && next && !after(next, "--"))
		value = next;
	if (flag->value_name && (!value || !*value))
		return refuse(failure, "--%s needs a value: %s", name, flag->value_name);
	if (flag->set((struct setting){ settings, (char *)settings + flag->offset, value, failure }) < 0)
		return refuse(failure, "--%s: %s", name, failure->text);
	return value && !equals ? 2 : 1;
}

static void add_switches(struct settings *settings, const struct collector *const *list)
{
	for (; *list; list++)
		PUSH(&settings->arena, settings->switches)->collector = *list;
}

static int parse_command(struct settings *settings, const char *name, struct failure *failure)
{
	const char *names = "";

	settings->help = equal(name, "help");
	settings->command = settings->help ? commands : find_command(name);
	if (settings->command)
		return 0;
	for (const struct command *command = commands; command->name; command++)
		names = and_name(&settings->arena, names, command->name);
	return refuse(failure, "unknown command '%s' (known: %s)", name, names);
}

int options_parse(struct settings *settings, int argc, char *const *argv, struct failure *failure)
{
	int at = 1;

	*settings =
		(struct settings){ .command = commands,
				   .log_level = LEVEL_INFO,
				   .timeout_ns = SECOND,
				   .contention = { .tokens = 128, .repeat = 3, .timeout_ns = 600 * SECOND },
				   .listen_address = DEFAULT_LISTEN_ADDRESS };
	add_switches(settings, collectors);
	add_switches(settings, adapters);
	if (at < argc && argv[at][0] != '-' && parse_command(settings, argv[at++], failure) < 0)
		return -EINVAL;
	if (settings->help && at < argc && find_command(argv[at]))
		settings->command = find_command(argv[at]);
	while (at < argc && !settings->help && !settings->version) {
		int used = parse_flag(settings, argv[at], at + 1 < argc ? argv[at + 1] : NULL, failure);

		if (used < 0)
			return used;
		at += used;
	}
	return settings->help || settings->version ? 0 : settings_settle(settings, failure);
}

void options_free(struct settings *settings)
{
	arena_free(&settings->config.arena);
	arena_free(&settings->saved.notes.arena);
	arena_free(&settings->arena);
}

#include "exporter/options.h"

#include "adapters/adapters.h"
#include "collectors/base/clock.h"
#include "collectors/base/size.h"
#include "collectors/base/text.h"
#include "collectors/collectors.h"
#include "exporter/capture/manifest.h"
#include "exporter/commands/commands.h"
#include "exporter/contention/result.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:10488"
#define MAX_TIMEOUT_NS (3600 * SECOND)
#define MAX_TOKENS 32768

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

static int set_true(struct setting setting)
{
	*(bool *)setting.member = true;
	return 0;
}

static int set_text(struct setting setting)
{
	*(const char **)setting.member = setting.value;
	return 0;
}

static int set_folder(struct setting setting)
{
	struct stat status;
	int error = stat(setting.value, &status) < 0 ? errno : 0;

	if (error || !S_ISDIR(status.st_mode))
		return refuse(setting.failure, "%s: %s", setting.value, strerror(error ?: ENOTDIR));
	return set_text(setting);
}

static int set_duration(struct setting setting)
{
	static const struct unit units[] = {
		{ "ms", MILLISECOND }, { "s", SECOND }, { "m", 60 * SECOND }, { NULL }
	};
	int64_t *ns = setting.member;
	int error = amount_parse(setting.value, units, ns);

	if (error && error != -ERANGE)
		return refuse(setting.failure, "'%s' is not a duration such as 1s, 500ms or 1.5s",
			      setting.value);
	if (error || *ns < MILLISECOND || *ns > MAX_TIMEOUT_NS)
		return refuse(setting.failure, "'%s' is not between 1ms and 60m", setting.value);
	return 0;
}

static int set_level(struct setting setting)
{
	int level = name_index(log_level_names, setting.value);

	if (level < 0)
		return refuse(setting.failure, "'%s' is not one of error, warn, info, debug", setting.value);
	*(enum log_level *)setting.member = level;
	return 0;
}

/* Kept for later, since they follow the servers of the configuration file. */
static int set_server(struct setting setting)
{
	*PUSH(&setting.settings->arena, setting.settings->server_flags) = setting.value;
	return 0;
}

static int set_snapshot(struct setting setting)
{
	*PUSH(&setting.settings->arena, setting.settings->snapshots) = setting.value;
	return 0;
}

static int set_model(struct setting setting)
{
	if (!equal(clean_name(&setting.settings->arena, setting.value), setting.value))
		return refuse(setting.failure, "a name must be printable UTF-8 of under %d bytes",
			      NAME_MAX_BYTES);
	*PUSH(&setting.settings->arena, setting.settings->contention.models) = setting.value;
	return 0;
}

static int set_count(struct setting setting, int least, int most)
{
	struct reading count = parse_count(setting.value, "");

	if (!is_known(count) || count.value < least || count.value > most)
		return refuse(setting.failure, "'%s' is not a whole number from %d to %d", setting.value,
			      least, most);
	*(int64_t *)setting.member = count.value;
	return 0;
}

static int set_tokens(struct setting setting)
{
	return set_count(setting, 2, MAX_TOKENS);
}

static int set_repeat(struct setting setting)
{
	return set_count(setting, 1, REPEAT_MAX);
}

#define AT(member) offsetof(struct settings, member)

static const struct flag flags[] = {
	{ "web.listen-address", "HOST:PORT", "Where to listen (default " DEFAULT_LISTEN_ADDRESS ")", set_text,
	  AT(listen_address), "serve" },
	{ "web.config.file", "FILE", "TLS and passwords, in the Prometheus exporter-toolkit's format",
	  set_text, AT(web_config_file), "serve" },
	{ "user", "NAME", "Whom to serve as when started as root (default nobody)", set_text, AT(user),
	  "serve" },
	{ "output", "FILE", "Replace FILE atomically instead of printing", set_text, AT(output), "metrics" },
	{ "reference", NULL, "Print the list of all metrics as Markdown", set_true, AT(reference),
	  "metrics" },
	{ "json", NULL, "Print what /api/v1/snapshot serves", set_true, AT(json), "status" },
	{ "json", NULL, "Print JSON", set_true, AT(json), "fit, catalog, doctor, contention" },
	{ "size", "SIZE", "What the model needs, such as 20GiB", set_text, AT(question.size), "fit" },
	{ "like", "WORKLOAD", "Take the need from what a running workload holds", set_text, AT(question.like),
	  "fit" },
	{ "capacity", NULL, "Ask of an empty machine, whatever is in use now", set_true,
	  AT(question.capacity), "fit" },
	{ "backend", "NAME", "Only vulkan, rocm, cuda or cpu", set_text, AT(question.backend), "fit" },
	{ "device", "GPU", "Only this GPU: its PCI address or name", set_text, AT(question.device),
	  "fit, catalog" },
	{ "tenant", "NAME", "Also check this tenant's quota", set_text, AT(question.tenant), "fit, catalog" },
	{ "all", NULL, "Also list what does not fit, with the reason", set_true, AT(all), "catalog" },
	{ "snapshot", "FILE|URL", "Ask of a saved or remote machine; may be repeated", set_snapshot, 0,
	  "fit" },
	{ "snapshot", "FILE|URL", "Ask of a saved or remote machine", set_snapshot, 0,
	  "status, catalog, doctor" },
	{ "watch", NULL, "Redraw until interrupted", set_true, AT(watch), "status" },
	{ "model", "NAME", "The first tenant's model, then the second's if it differs", set_model, 0,
	  "contention" },
	{ "first", "NAME", "The server to time (default: the first one given)", set_text,
	  AT(contention.first), "contention" },
	{ "second", "NAME", "The server to keep busy (default: the next, or the same)", set_text,
	  AT(contention.second), "contention" },
	{ "tokens", "N", "Tokens to generate in each run (default 128)", set_tokens, AT(contention.tokens),
	  "contention" },
	{ "repeat", "N", "Runs alone, and again shared (default 3)", set_repeat, AT(contention.repeat),
	  "contention" },
	{ "timeout", "DURATION", "Deadline for each request (default 10m)", set_duration,
	  AT(contention.timeout_ns), "contention" },
	{ "server", "KIND=URL", "An inference server to ask; may be repeated", set_server },
	{ "config.file", "FILE", "YAML configuration", set_text, AT(config_file) },
	{ "scrape.timeout", "DURATION", "Deadline for one scrape (default 1s)", set_duration,
	  AT(timeout_ns) },
	{ "replay", "DIR", "Read a saved machine, server replies included", set_folder, AT(replay) },
	{ "path.rootfs", "DIR", "The host's root folder (default /)", set_folder,
	  AT(sources.roots.path[ROOT_FS]) },
	{ "path.sysfs", "DIR", "sysfs (default ROOTFS/sys)", set_folder, AT(sources.roots.path[ROOT_SYS]) },
	{ "path.procfs", "DIR", "procfs (default ROOTFS/proc)", set_folder,
	  AT(sources.roots.path[ROOT_PROC]) },
	{ "collector.vulkaninfo.file", "FILE", "Take Vulkan heaps from saved vulkaninfo output", set_text,
	  AT(sources.vulkaninfo_file) },
	{ "log.level", "LEVEL", "error, warn, info or debug (default info)", set_level, AT(log_level) },
	{ "version", NULL, "Print the version", set_true, AT(version) },
	{ "help", NULL, "Print this help", set_true, AT(help) },
	{ NULL },
};

static bool takes(const struct command *command, const struct flag *flag)
{
	return !flag->commands || strstr(flag->commands, command->name);
}

/* Prefers the command's own flag, and else finds another command's, which makes a better error. */
static const struct flag *find_flag(const struct command *command, const char *name)
{
	const struct flag *found = NULL;

	for (const struct flag *flag = flags; flag->name; flag++)
		if (equal(flag->name, name) && (!found || takes(command, flag)))
			found = flag;
	return found;
}

static const struct command *find_command(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (equal(command->name, name))
			return command;
	return NULL;
}

static struct collector_switch *find_switch(const struct settings *settings, const char *name)
{
	FOR_EACH (item, settings->switches)
		if (equal(item->collector->name, name))
			return item;
	return NULL;
}

bool collector_enabled(const struct settings *settings, const char *name)
{
	const struct collector_switch *item = find_switch(settings, name);

	return item && (item->choice == CHOICE_UNSET ? !item->collector->opt_in : item->choice == CHOICE_YES);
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
	const struct flag *flag = find_flag(settings->command, name);

	if (!flag)
		return parse_switch(settings, name, equals, failure) ?: 1;
	if (!takes(settings->command, flag))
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

static const char *path_in(struct settings *settings, const char *folder, const char *name)
{
	return arena_printf(&settings->arena, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

static int settle_roots(struct settings *settings, struct failure *failure)
{
	const char **path = settings->sources.roots.path;

	if (settings->replay && (path[ROOT_FS] || path[ROOT_SYS] || path[ROOT_PROC]))
		return refuse(failure, "--replay sets every path, so it cannot go with --path.rootfs, "
				       "--path.sysfs or --path.procfs");
	if (!path[ROOT_FS])
		path[ROOT_FS] = settings->replay ?: "/";
	for (int root = 0; root < ROOT_COUNT; root++)
		if (!path[root] && (root != ROOT_REPLIES || settings->replay))
			path[root] = path_in(settings, path[ROOT_FS], root_folders[root]);
	return 0;
}

static int settle_config(struct settings *settings, struct failure *failure)
{
	if (settings->replay && !settings->config_file) {
		const char *path = path_in(settings, settings->replay, "config.yaml");
		struct stat status;

		settings->config_file = stat(path, &status) == 0 ? path : NULL;
		/* Nobody named it, so nobody would feed a pipe there. */
		if (settings->config_file && !S_ISREG(status.st_mode))
			return refuse(failure, "%s: it is not a plain file", path);
	}
	if (settings->config_file && config_load(&settings->config, settings->config_file, failure) < 0)
		return -EINVAL;
	FOR_EACH (server, settings->server_flags)
		if (config_add_server(&settings->config, *server, failure) < 0)
			return refuse(failure, "--server: %s", failure->text);
	config_name_servers(&settings->config);
	return 0;
}

/* What depends on several flags, whatever their order. */
static int settle(struct settings *settings, struct failure *failure)
{
	struct collector_switch *vulkaninfo = find_switch(settings, "vulkaninfo");

	if (settings->snapshots.count > 1 && !equal(settings->command->name, "fit"))
		return refuse(failure, "'%s' takes one --snapshot", settings->command->name);
	if (settings->snapshots.count && (settings->replay || settings->watch))
		return refuse(failure, "--snapshot cannot go with --replay or --watch");
	if (settings->json && settings->watch)
		return refuse(failure, "--json cannot go with --watch");
	if (settings->sources.vulkaninfo_file && vulkaninfo && vulkaninfo->choice == CHOICE_UNSET)
		vulkaninfo->choice = CHOICE_YES;
	settings->sources.page_bytes = sysconf(_SC_PAGESIZE);
	settings->sources.one_shot = !settings->command->keeps_running && !settings->watch;
	settings->sources.roots.recording = settings->command->run == capture_command;
	if (settings->replay &&
	    manifest_load(settings, path_in(settings, settings->replay, MANIFEST), failure) < 0)
		return -EINVAL;
	if (settle_roots(settings, failure) < 0 || settle_config(settings, failure) < 0)
		return -EINVAL;
	return settings->arena.failed || settings->config.arena.failed
		       ? refuse(failure, "%s", strerror(ENOMEM))
		       : 0;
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
	return settings->help || settings->version ? 0 : settle(settings, failure);
}

void options_help(const struct settings *settings, FILE *out)
{
	const struct command *chosen = settings->command;

	if (chosen == commands) {
		fputs("Usage: " PROGRAM
		      " [COMMAND] [FLAGS]\n\nReports GPU memory on Linux: what is in use, where it lives and "
		      "how much is left.\n\nCommands (each has its own --help):\n",
		      out);
		for (const struct command *command = commands; command->name; command++)
			fprintf(out, "  %-10s  %s\n", command->name, command->help);
	} else {
		fprintf(out, "Usage: " PROGRAM " %s%s%s [FLAGS]\n\n%s.\n", chosen->name,
			chosen->operand ? " " : "", chosen->operand ?: "", chosen->help);
	}
	fprintf(out, "\nFlags of %s:\n", chosen->name);
	for (const struct flag *flag = flags; flag->name; flag++) {
		char usage[64];

		snprintf(usage, sizeof(usage), "--%s%s%s", flag->name, flag->value_name ? "=" : "",
			 flag->value_name ?: "");
		if (takes(chosen, flag))
			fprintf(out, "  %-32s  %s\n", usage, flag->help);
	}
	fputs("\nCollectors (--collector.NAME turns one on, --no-collector.NAME off):\n", out);
	FOR_EACH (item, settings->switches)
		fprintf(out, "  %-10s  %s%s\n", item->collector->name, item->collector->help,
			item->collector->opt_in ? " (off by default)" : "");
	fputs("\nExit status: 0 done, yes or healthy; 1 no, problems or failure; 2 a wrong call or file; 3 "
	      "unknown.\n",
	      out);
}

void options_free(struct settings *settings)
{
	arena_free(&settings->config.arena);
	arena_free(&settings->saved.notes.arena);
	arena_free(&settings->arena);
}

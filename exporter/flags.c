#include "exporter/flags.h"

#include "collectors/base/clock.h"
#include "collectors/base/size.h"
#include "collectors/base/text.h"
#include "exporter/contention/result.h"

#include <errno.h>

#define MAX_TIMEOUT_NS (3600 * SECOND)
#define MAX_TOKENS 32768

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

const struct flag flags[] = {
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

bool flag_applies(const struct flag *flag, const struct command *command)
{
	return !flag->commands || strstr(flag->commands, command->name);
}

const struct flag *flag_find(const struct command *command, const char *name)
{
	const struct flag *found = NULL;

	for (const struct flag *flag = flags; flag->name; flag++)
		if (equal(flag->name, name) && (!found || flag_applies(flag, command)))
			found = flag;
	return found;
}

#include "exporter/settings.h"

#include "collectors/base/text.h"
#include "exporter/capture/manifest.h"
#include "exporter/commands/commands.h"

#include <errno.h>
#include <unistd.h>

struct collector_switch *find_switch(const struct settings *settings, const char *name)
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

int settings_settle(struct settings *settings, struct failure *failure)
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

#include "exporter/discovery.h"

#include "exporter/model/urls.h"

#include <stdio.h>
#include <stdlib.h>

/* A port in some other procfs, or in a tree, says nothing of who has it here. A replay asks files. */
static bool is_on(const struct settings *settings)
{
	return (settings->sources.roots.kernel[ROOT_PROC] || settings->replay) &&
	       collector_enabled(settings, DISCOVERY);
}

/* NULL if its adapter is off. The text outlives the sweep's. */
static const char *adapter_name(const struct settings *settings, const char *kind)
{
	return collector_enabled(settings, kind) ? find_switch(settings, kind)->collector->name : NULL;
}

static bool is_configured(const struct config *config, const struct process_record *process,
			  const char *workload)
{
	FOR_EACH (server, config->servers) {
		if (is_loopback(server->url) && url_port(server->url) == process->door.port)
			return true;
		if (server->workload && equal(server->workload, workload) &&
		    equal(server->kind, process->server_kind) && !is_loopback(server->url))
			return true;
	}
	return false;
}

static bool name_is_free(const struct discovery *discovery, const struct config *config, const char *name)
{
	FOR_EACH (server, config->servers)
		if (equal(server->name, name))
			return false;
	for (size_t i = 0; i < discovery->count; i++)
		if (equal(discovery->at[i]->name, name))
			return false;
	return true;
}

/* The first of a kind goes by the kind, and the others by their ports too. */
static struct discovered *add(struct discovery *discovery, const struct config *config, const char *kind,
			      int port)
{
	struct discovered *server = discovery->count < DISCOVERED_MAX ? calloc(1, sizeof(*server)) : NULL;

	if (!server)
		return NULL;
	COPY(server->name, kind);
	for (int tries = 1; !name_is_free(discovery, config, server->name); tries++)
		snprintf(server->name, sizeof(server->name), tries == 1 ? "%s-%d" : "%s-%d-%d", kind, port,
			 tries);
	server->config = (struct server_config){ .name = server->name, .kind = kind, .url = server->url };
	return discovery->at[discovery->count++] = server;
}

/* With `moved`, one that has gone from the same workload will do. */
static struct discovered *find(const struct discovery *discovery, const char *kind, const char *url,
			       const char *workload, bool moved)
{
	for (size_t i = 0; i < discovery->count; i++) {
		struct discovered *server = discovery->at[i];

		if (equal(server->config.kind, kind) &&
		    (moved ? !server->config.pid && equal(server->workload, workload)
			   : equal(server->url, url)))
			return server;
	}
	return NULL;
}

static void meet(struct discovery *discovery, const struct settings *settings, const struct sweep *sweep,
		 const struct process_record *process, bool may_add, int64_t now_ns)
{
	const struct cgroup_record *cgroup = &sweep->cgroups.at[process->cgroup];
	const char *workload = cgroup->name[0] ? cgroup->name : process->name;
	const char *kind = adapter_name(settings, process->server_kind);
	char url[sizeof(((struct discovered *)0)->url)];

	if (!kind || is_configured(&settings->config, process, workload))
		return;
	door_url(&process->door, url, sizeof(url));

	struct discovered *server = find(discovery, kind, url, workload, false);

	if (!server && may_add)
		server = find(discovery, kind, url, workload, true)
				 ?: add(discovery, &settings->config, kind, process->door.port);
	if (!server || server->config.pid)
		return;
	COPY(server->url, url);
	COPY(server->workload, workload);
	snprintf(server->key, sizeof(server->key), "%s %s %d", server->name, url, process->pid);
	server->config.pid = process->pid;
	server->config.provenance = cgroup->kind == WORKLOAD_PROCESS ? FOUND_IN_SHELL : FOUND_AS_SERVICE;
	server->seen_ns = now_ns;
}

void discovery_update(struct discovery *discovery, const struct settings *settings, const struct sweep *sweep,
		      int64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < discovery->count; i++)
		discovery->at[i]->config.pid = 0;
	/* Those that are known come first, so that a newcomer takes the name only of one that has gone. */
	for (int may_add = 0; may_add < 2; may_add++)
		FOR_EACH (process, sweep->processes)
			if (is_server(process) && process->door.reach == REACH_LOOPBACK && is_on(settings))
				meet(discovery, settings, sweep, process, may_add, now_ns);
	for (size_t i = 0; i < discovery->count; i++) {
		if (now_ns - discovery->at[i]->seen_ns < LINGER_NS)
			discovery->at[kept++] = discovery->at[i];
		else
			free(discovery->at[i]);
	}
	discovery->count = kept;
}

void discovery_free(struct discovery *discovery)
{
	while (discovery->count)
		free(discovery->at[--discovery->count]);
}

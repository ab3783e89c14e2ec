#include "exporter/capture/saved_config.h"

#include "exporter/model/urls.h"

#include <jansson.h>
#include <stdlib.h>

/* A JSON string is a YAML one. */
static void add_text(struct buffer *out, const char *before, const char *text)
{
	json_auto_t *string = json_string(text);
	char *quoted = json_dumps(string, JSON_ENCODE_ANY);

	out->failed |= !quoted;
	buffer_printf(out, "%s %s\n", before, quoted ?: "");
	free(quoted);
}

static void add_server(struct buffer *out, const struct server_config *server)
{
	add_text(out, "  - name:", server->name);
	/* Models are tied to processes by the port, and by whether the server is on this machine. */
	buffer_printf(out, "    kind: %s\n    url: http://%s:%d\n", server->kind,
		      is_loopback(server->url) ? "127.0.0.1" : "remote.invalid", url_port(server->url));
	if (server->igpu != CHOICE_UNSET)
		buffer_printf(out, "    igpu: %s\n", server->igpu == CHOICE_YES ? "true" : "false");
	if (server->workload)
		add_text(out, "    workload:", server->workload);
}

static void add_tenant(struct buffer *out, const struct tenant_config *tenant)
{
	add_text(out, "  - name:", tenant->name);
	if (is_known(tenant->quota))
		buffer_printf(out, "    quota: %lldB\n", (long long)tenant->quota.value);
	buffer_printf(out, "    workloads:%s\n", tenant->patterns.count ? "" : " []");
	FOR_EACH (pattern, tenant->patterns)
		add_text(out, "      -", *pattern);
}

void saved_config_write(const struct config *config, struct buffer *out)
{
	buffer_printf(out, "servers:%s\n", config->servers.count ? "" : " []");
	FOR_EACH (server, config->servers)
		add_server(out, server);
	if (config->policy.tenants.count)
		buffer_puts(out, "tenants:\n");
	FOR_EACH (tenant, config->policy.tenants)
		add_tenant(out, tenant);
	if (is_known(config->policy.max_sharers))
		buffer_printf(out, "max_sharers: %lld\n", (long long)config->policy.max_sharers.value);
}

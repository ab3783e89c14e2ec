#include "exporter/http/web.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"

#include <errno.h>
#include <stdlib.h>

int web_open(struct web *web, const char *path)
{
	struct failure failure = { "out of memory" };

	*web = (struct web){ path };
	web->config = path ? web_config_read(path, &web->watch, &failure)
			   : web_config_hold(calloc(1, sizeof(*web->config)));
	if (!web->config)
		log_error("%s", failure.text);
	return web->config ? 0 : -EINVAL;
}

void web_close(struct web *web)
{
	web_config_release(web->config);
	watch_free(&web->watch);
}

/* A half-written file can be valid and lack its last lines, so no protection ends while we run. */
static const char *needs_restart(const struct web_config *old, const struct web_config *new)
{
	if (!old->tls.credentials != !new->tls.credentials)
		return "turning TLS on or off";
	if (old->accounts.list.count && !new->accounts.list.count)
		return "removing the last user";
	if (new->tls.client_auth < old->tls.client_auth)
		return "a weaker client_auth_type";
	if (old->tls.allowed_sans.count && !new->tls.allowed_sans.count)
		return "removing client_allowed_sans";
	return NULL;
}

static void complain(struct web *web, const struct failure *failure)
{
	if (!equal(web->complaint.text, failure->text))
		log_warn("%s; the last good web configuration stays in force", failure->text);
	web->complaint = *failure;
	/* The cause may pass with no change to a file, as a lack of descriptors does. */
	web->retry_ns = now_ns() + SECOND;
}

void web_refresh(struct web *web)
{
	if (!watch_changed(&web->watch) && !(*web->complaint.text && now_ns() >= web->retry_ns))
		return;
	watch_free(&web->watch);

	struct failure failure;
	struct web_config *config = web_config_read(web->path, &web->watch, &failure);
	const char *change = config ? needs_restart(web->config, config) : NULL;

	if (change)
		refuse(&failure, "%s: %s needs a restart", web->path, change);
	if (!config || change) {
		web_config_release(config);
		complain(web, &failure);
		return;
	}
	accounts_inherit(&config->accounts, &web->config->accounts);
	web_config_release(web->config);
	web->config = config;
	*web->complaint.text = '\0';
	log_info("reloaded %s", web->path);
}

#include "exporter/http/requests.h"

#include "collectors/base/log.h"
#include "collectors/base/text.h"
#include "exporter/http/handshakes.h"
#include "exporter/http/negotiation.h"

#define MAX_CHECKING 64

static enum MHD_Result say(const struct service *service, struct MHD_Connection *connection, unsigned status,
			   const char *text)
{
	return reply_text(connection, &service->web->config->headers, status, text);
}

static enum MHD_Result reply_denied(const struct service *service, struct MHD_Connection *connection)
{
	return say(service, connection, MHD_HTTP_UNAUTHORIZED, "The right user and password are needed.\n");
}

static enum MHD_Result reply_stopping(const struct service *service, struct MHD_Connection *connection)
{
	return say(service, connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Shutting down.\n");
}

static bool has_body(struct MHD_Connection *connection)
{
	const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

	return (length && !equal(length, "0")) ||
	       MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding");
}

/* A reply that is queued at this stage closes the connection, so no body is ever read. */
static enum MHD_Result check_head(const struct service *service, struct MHD_Connection *connection,
				  const char *method)
{
	if (!equal(method, "GET") && !equal(method, "HEAD"))
		return say(service, connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			   "Only GET and HEAD are allowed.\n");
	if (has_body(connection))
		return say(service, connection, MHD_HTTP_BAD_REQUEST, "A request cannot have a body.\n");
	return MHD_YES;
}

static enum MHD_Result note_header(void *preferences, enum MHD_ValueKind kind, const char *name,
				   const char *value)
{
	preferences_add(preferences, name, value ?: "");
	return MHD_YES;
}

static void wait_for_round(struct service *service, struct client *client, const struct route *route)
{
	struct preferences preferences = { 0 };

	MHD_get_connection_values(client->connection, MHD_HEADER_KIND, note_header, &preferences);
	client->wanted.representation = route_representation(route, preferred_format(&preferences));
	client->wanted.gzip = accepts_gzip(&preferences);
	client->wanted.asker = client->wanted.representation->answer ? client->connection : NULL;
	client_join(&service->clients.waiting, client);
	scraper_start(service->scraper, preferred_timeout_ns(&preferences, service->timeout_ns),
		      route->openmetrics != NULL);
}

/* Most rounds are over before the library asks again, which saves suspending the connection. */
static enum MHD_Result reply_after_round(struct service *service, struct client *client)
{
	CLEANUP(reply_release) struct reply *reply = client->reply;

	client->reply = NULL;
	if (reply)
		return MHD_queue_response(client->connection, reply->status, reply->response);
	if (service->stopping)
		return reply_stopping(service, client->connection);
	if (client->queue != &service->clients.waiting)
		return say(service, client->connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "Out of memory.\n");
	client_suspend(client);
	return MHD_YES;
}

/* One that is granted comes back to request_handle(), where its password is now remembered. */
void requests_check_passwords(struct service *service)
{
	struct client *client;

	while ((client = TAILQ_FIRST(&service->clients.checking.members))) {
		enum access access =
			access_decide(&service->hasher, &service->web->config->accounts, client->connection);

		if (access == ACCESS_UNDECIDED)
			return;
		client->denied = access == ACCESS_DENIED;
		client_resume(&service->clients, client);
	}
}

static enum MHD_Result wait_for_hash(struct service *service, struct client *client)
{
	if (service->clients.checking.count == MAX_CHECKING)
		return say(service, client->connection, MHD_HTTP_TOO_MANY_REQUESTS,
			   "Too many passwords are waiting to be checked.\n");
	client_join(&service->clients.checking, client);
	client_suspend(client);
	return MHD_YES;
}

/* Called when the headers have arrived, and from when the request is complete until a reply is queued. */
enum MHD_Result request_handle(void *context, struct MHD_Connection *connection, const char *target,
			       const char *method, const char *version, const char *upload,
			       size_t *upload_size, void **state)
{
	static char head_checked, waited;
	struct service *service = context;
	struct client *client = client_of(connection);

	if (!client)
		return MHD_NO;
	if (*state == &waited)
		return reply_after_round(service, client);
	if (!*state) {
		*state = &head_checked;
		client->denied = false;
		client_join(&service->clients.others, client);
		web_refresh(service->web);
		return client_still_trusted(&service->clients, client)
			       ? check_head(service, connection, method)
			       : MHD_NO;
	}

	const struct route *route = route_find(target);

	if (route && route->text)
		return say(service, connection, MHD_HTTP_OK, route->text);
	if (service->stopping)
		return reply_stopping(service, connection);

	enum access access =
		client->denied ? ACCESS_DENIED
			       : access_known(&service->hasher, &service->web->config->accounts, connection);

	if (access != ACCESS_GRANTED)
		return access == ACCESS_DENIED ? reply_denied(service, connection)
					       : wait_for_hash(service, client);
	if (!route)
		return say(service, connection, MHD_HTTP_NOT_FOUND, "Not found. Metrics are at /metrics.\n");
	*state = &waited;
	wait_for_round(service, client, route);
	return MHD_YES;
}

/* Renders one body and gives it to all who wait for it. */
static void answer_variant(struct service *service, const struct snapshot *snapshot, struct variant variant)
{
	CLEANUP(reply_release)
	struct reply *reply =
		snapshot ? render(&service->renderer, snapshot, variant, &service->web->config->headers)
			 : NULL;
	struct client *next;

	if (!reply)
		log_error("cannot answer a request: out of memory");
	for (struct client *client = TAILQ_FIRST(&service->clients.waiting.members); client; client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->wanted.representation != variant.representation ||
		    client->wanted.gzip != variant.gzip || client->wanted.asker != variant.asker)
			continue;
		client->reply = reply_hold(reply);
		client_resume(&service->clients, client);
	}
}

/* Every reply is rendered here and now, since the next request starts a round that replaces the snapshot. */
void requests_answer(struct service *service)
{
	const struct snapshot *snapshot = scraper_snapshot(service->scraper);
	const struct client *client;

	while ((client = TAILQ_FIRST(&service->clients.waiting.members)))
		answer_variant(service, snapshot, client->wanted);
}

void requests_stop(struct service *service)
{
	struct client *client;

	service->stopping = true;
	TAILQ_FOREACH(client, &service->clients.others.members, link)
	{
		handshake_resume(&service->clients, client);
	}
	while ((client = TAILQ_FIRST(&service->clients.waiting.members)
				 ?: TAILQ_FIRST(&service->clients.checking.members)))
		client_resume(&service->clients, client);
}

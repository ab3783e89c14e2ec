#include "exporter/http/requests.h"

#include "collectors/base/text.h"
#include "exporter/http/negotiation.h"
#include "exporter/log.h"

static enum MHD_Result reply_stopping(struct MHD_Connection *connection)
{
	return reply_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Shutting down.\n");
}

static bool has_body(struct MHD_Connection *connection)
{
	const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

	return (length && !equal(length, "0")) ||
	       MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding");
}

/* A reply that is queued at this stage closes the connection, so no body is ever read. */
static enum MHD_Result check_head(struct MHD_Connection *connection, const char *method)
{
	if (!equal(method, "GET") && !equal(method, "HEAD"))
		return reply_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
				  "Only GET and HEAD are allowed.\n");
	if (has_body(connection))
		return reply_text(connection, MHD_HTTP_BAD_REQUEST, "A request cannot have a body.\n");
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
	client_suspend(&service->clients, client);
	scraper_start(service->scraper, preferred_timeout_ns(&preferences, service->timeout_ns));
}

/* Called when the headers have arrived, and again when the request is complete. */
enum MHD_Result request_handle(void *context, struct MHD_Connection *connection, const char *target,
			       const char *method, const char *version, const char *upload,
			       size_t *upload_size, void **state)
{
	static char head_checked, waited;
	struct service *service = context;
	struct client *client = client_of(connection);

	/* One that has waited is back only if there was no memory for any reply. */
	if (!client || *state == &waited)
		return MHD_NO;
	if (!*state) {
		*state = &head_checked;
		return check_head(connection, method);
	}

	const struct route *route = route_find(target);

	if (!route)
		return reply_text(connection, MHD_HTTP_NOT_FOUND, "Not found. Metrics are at /metrics.\n");
	if (route->text)
		return reply_text(connection, MHD_HTTP_OK, route->text);
	if (service->stopping)
		return reply_stopping(connection);
	*state = &waited;
	wait_for_round(service, client, route);
	return MHD_YES;
}

/* Renders one body and gives it to all who wait for it. */
static void answer_variant(struct service *service, const struct snapshot *snapshot, struct variant variant)
{
	unsigned status = 0;
	struct MHD_Response *response =
		snapshot ? render(&service->renderer, snapshot, variant, &status) : NULL;
	struct client *next;

	if (!response)
		log_error("cannot answer a request: out of memory");
	for (struct client *client = TAILQ_FIRST(&service->clients.waiting.members); client; client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->wanted.representation != variant.representation ||
		    client->wanted.gzip != variant.gzip || client->wanted.asker != variant.asker)
			continue;
		if (response)
			MHD_queue_response(client->connection, status, response);
		else
			reply_text(client->connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "Out of memory.\n");
		client_resume(&service->clients, client);
	}
	if (response)
		MHD_destroy_response(response);
}

/* Every reply is queued here and now, since the next request starts a round that replaces the snapshot. */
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
	while ((client = TAILQ_FIRST(&service->clients.waiting.members))) {
		reply_stopping(client->connection);
		client_resume(&service->clients, client);
	}
}

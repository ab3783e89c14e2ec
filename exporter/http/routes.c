#include "exporter/http/routes.h"

#include "collectors/base/text.h"
#include "exporter/http/fit_route.h"
#include "exporter/view/json.h"
#include "exporter/view/page.h"

static void write_text(const struct snapshot *snapshot, struct buffer *out)
{
	exposition_write(snapshot, FORMAT_TEXT, out);
}

static void write_openmetrics(const struct snapshot *snapshot, struct buffer *out)
{
	exposition_write(snapshot, FORMAT_OPENMETRICS, out);
}

static const struct representation text = { "text/plain; version=0.0.4; charset=utf-8", write_text };
static const struct representation openmetrics = {
	"application/openmetrics-text; version=1.0.0; charset=utf-8; escaping=underscores",
	write_openmetrics,
};
static const struct representation json = { "application/json", snapshot_write_json };
static const struct representation fit = { "application/json", .answer = fit_answer };
static const struct representation page = {
	"text/html; charset=utf-8",
	page_write,
	"default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
	"frame-ancestors 'none'",
};

static const struct route routes[] = {
	{ "/metrics", .usual = &text, .openmetrics = &openmetrics },
	{ "/", .usual = &page },
	{ "/-/healthy", .text = "Healthy.\n" },
	{ "/api/v1/snapshot", .usual = &json },
	{ "/api/v1/fit", .usual = &fit },
};

const struct route *route_find(const char *target)
{
	/* RFC 9112, 3.2.2: a server must accept the form that is sent to proxies. */
	const char *host = after(target, "http://") ?: after(target, "https://");

	if (host)
		target = strchr(host, '/') ?: "/";
	for (size_t i = 0; i < COUNT(routes); i++)
		if (equal(routes[i].path, target))
			return &routes[i];
	return NULL;
}

const struct representation *route_representation(const struct route *route, enum format format)
{
	return format == FORMAT_OPENMETRICS && route->openmetrics ? route->openmetrics : route->usual;
}

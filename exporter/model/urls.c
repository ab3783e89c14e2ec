#include "exporter/model/urls.h"

#include "collectors/base/text.h"

#include <stdio.h>
#include <stdlib.h>

bool is_loopback(const char *url)
{
	const char *host = strstr(url, "://") + 3;
	size_t length = strcspn(host, ":/");

	return (after(host, "127.") && strspn(host, "0123456789.") == length) || after(host, "[::1]") ||
	       (after(host, "0.0.0.0") && length == strlen("0.0.0.0")) ||
	       (after(host, "localhost") && length == strlen("localhost"));
}

int url_port(const char *url)
{
	const char *host = strstr(url, "://") + 3, *rest = host + strcspn(host, *host == '[' ? "]" : ":/");

	rest += *rest == ']';
	return *rest == ':' ? (int)strtol(rest + 1, NULL, 10) : after(url, "https") ? 443 : 80;
}

void door_url(const struct door *door, char *url, size_t size)
{
	snprintf(url, size, strchr(door->host, ':') ? "http://[%s]:%d" : "http://%s:%d", door->host,
		 door->port);
}

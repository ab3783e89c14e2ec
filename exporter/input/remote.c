#include "exporter/input/remote.h"

#include "adapters/http.h"
#include "collectors/base/clock.h"
#include "collectors/base/text.h"

#include <stdlib.h>
#include <strings.h>

#define SNAPSHOT_PATH "/api/v1/snapshot"

static const char *past_scheme(const char *url)
{
	size_t length = strcspn(url, ":@");

	return after(url + length, "://") ?: url;
}

const char *url_for_show(const char *url, struct arena *arena)
{
	const char *start = past_scheme(url), *sign = strrchr(start, '@'), *host = sign ? sign + 1 : start;

	return clean_name(arena, arena_printf(arena, "%.*s%.*s", (int)(start - url), url,
					      (int)strcspn(host, "?#"), host));
}

int snapshot_url(const char *text, struct arena *arena, const char **url, struct failure *failure)
{
	const char *start = past_scheme(text);
	size_t length = strlen(text);

	if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
	    strncasecmp(text, "https://", strlen("https://")) != 0)
		return refuse(failure, "only http and https are supported");
	/* Else a part of the password would be taken for the host. */
	if (strpbrk(start, "?#") || strchr(start + strcspn(start, "/"), '@') ||
	    strchr(start, '@') != strrchr(start, '@'))
		return refuse(failure,
			      "the URL may have no query or fragment, and a password needs %%2F, %%3F, "
			      "%%23 and %%40 for /, ?, # and @");
	if (!*start || *start == '/')
		return refuse(failure, "bad URL: expected http://HOST:PORT");
	while (text[length - 1] == '/')
		length--;
	*url = arena_copy(arena, text, length);
	if (!ends_with(*url, SNAPSHOT_PATH))
		*url = arena_printf(arena, "%s" SNAPSHOT_PATH, *url);

	CURLU *parsed = curl_url();
	CURLUcode code = parsed ? curl_url_set(parsed, CURLUPART_URL, *url, 0) : CURLUE_OUT_OF_MEMORY;

	curl_url_cleanup(parsed);
	return code ? refuse(failure, "bad URL: %s", curl_url_strerror(code)) : 0;
}

static size_t receive(char *data, size_t size, size_t count, void *received)
{
	return http_keep(received, data, size * count, INPUT_MAX_BYTES);
}

static bool prepare(struct download *download, int64_t timeout_ns)
{
	CURL *curl = download->curl = http_new(receive);
	const char *ca_file = getenv("SSL_CERT_FILE"); /* which libcurl does not read by itself */

	/* QUICK_EXIT, or a timeout would still wait for the name to be looked up. */
	return curl && http_trust(curl, ca_file && *ca_file ? ca_file : NULL) &&
	       !curl_easy_setopt(curl, CURLOPT_URL, download->url) &&
	       !curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout_ns / MILLISECOND)) &&
	       !curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L) &&
	       !curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download->body) &&
	       !curl_easy_setopt(curl, CURLOPT_PRIVATE, download);
}

static void conclude(CURL *curl, CURLcode code, struct arena *arena)
{
	char *owner = NULL;
	long status = 0;

	curl_easy_getinfo(curl, CURLINFO_PRIVATE, &owner);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);

	struct download *download = (struct download *)owner;

	if (status == 401)
		download->problem = "HTTP status 401: it needs the right user:password@ in the URL";
	else if (status && status != 200)
		download->problem = arena_printf(arena, "HTTP status %ld%s", status,
						 status / 100 == 3 ? ": redirects are not followed" : "");
	else if (code == CURLE_PEER_FAILED_VERIFICATION)
		download->problem = "its certificate is expired, for another name or from an unknown CA; "
				    "SSL_CERT_FILE names a private CA";
	else if (code == CURLE_SSL_CACERT_BADFILE)
		download->problem = "the trusted certificates cannot be read; check SSL_CERT_FILE";
	else if (code == CURLE_WRITE_ERROR)
		download->problem = arena_printf(arena, "the reply is larger than the limit of %d MiB",
						 (int)(INPUT_MAX_BYTES / MIB));
	else
		download->problem = code ? curl_easy_strerror(code) : NULL;
}

void download_all(struct download *downloads, size_t count, int64_t timeout_ns, struct arena *arena)
{
	CURLM *multi = NULL;
	int running = 0, left;

	for (struct download *download = downloads; download < downloads + count; download++) {
		if (!download->url)
			continue;
		download->problem = "the request could not be made";
		if (!prepare(download, timeout_ns))
			continue;
		multi = multi ?: curl_multi_init(); /* not before http_new has started the library */
		curl_multi_add_handle(multi, download->curl);
	}
	while (multi && curl_multi_perform(multi, &running) == CURLM_OK && running)
		if (curl_multi_poll(multi, NULL, 0, SECOND / MILLISECOND, NULL) != CURLM_OK)
			break;
	for (const CURLMsg *done; multi && (done = curl_multi_info_read(multi, &left));)
		conclude(done->easy_handle, done->data.result, arena);
	for (struct download *download = downloads; download < downloads + count; download++) {
		curl_multi_remove_handle(multi, download->curl);
		curl_easy_cleanup(download->curl);
	}
	curl_multi_cleanup(multi);
}

#include "adapters/http.h"

#include "collectors/base/files.h"
#include "collectors/base/text.h"

#include <pthread.h>

static bool curl_started;

static void *init_curl(void *unused)
{
	curl_started = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
	return NULL;
}

/*
 * On a thread of its own, which is joined: OpenSSL leaves state on the thread that starts it, and
 * frees that twice if the thread ends while the program exits, as a worker may.
 */
static void start_curl(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, init_curl, NULL) == 0)
		pthread_join(thread, NULL);
	else
		init_curl(NULL);
}

CURL *http_new(curl_write_callback receive)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_curl);

	CURL *curl = curl_started ? curl_easy_init() : NULL;

	/* Without the empty proxy, http_proxy would get the token even for 127.0.0.1. Redirects are off by
	 * default. */
	if (!curl || curl_easy_setopt(curl, CURLOPT_PROXY, "") ||
	    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https") ||
	    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) ||
	    curl_easy_setopt(curl, CURLOPT_USERAGENT, "gpumem_exporter/" VERSION) ||
	    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive)) {
		curl_easy_cleanup(curl);
		return NULL;
	}
	return curl;
}

static bool add_certificates(struct buffer *all, const char *path, size_t limit)
{
	CLEANUP(buffer_free) struct buffer contents = { 0 };

	if (!path || read_path(path, limit, &contents) < 0)
		return false;
	buffer_printf(all, "%s\n", skip_bom(buffer_text(&contents)));
	return !all->failed;
}

/* libcurl takes one bundle, so the two are joined. */
bool http_trust(CURL *curl, const char *ca_file)
{
	CLEANUP(buffer_free) struct buffer all = { 0 };
	char *system_bundle = NULL;

	if (!ca_file)
		return true;
	curl_easy_getinfo(curl, CURLINFO_CAINFO, &system_bundle);
	add_certificates(&all, system_bundle, LARGE_FILE_MAX_BYTES);
	if (!add_certificates(&all, ca_file, CA_FILE_MAX_BYTES))
		return false;

	struct curl_blob blob = { all.data, all.size, CURL_BLOB_COPY };

	return curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob) == CURLE_OK;
}

size_t http_keep(struct buffer *received, const char *data, size_t size, size_t limit)
{
	if (received->size + size > limit)
		return 0;
	buffer_add(received, data, size);
	return received->failed ? 0 : size;
}

#include "adapters/http.h"

#include "collectors/base/files.h"
#include "collectors/base/text.h"

#include <ctype.h>
#include <pthread.h>

#define TOKEN_FILE_MAX_BYTES (8 * KIB)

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

/* The file takes the place of the system's bundle, so the system's folder of certificates must be named. */
bool http_trust(CURL *curl, const char *ca_file)
{
	char *folder = NULL;

	if (!ca_file)
		return true;
	curl_easy_getinfo(curl, CURLINFO_CAPATH, &folder);
	curl_easy_setopt(curl, CURLOPT_CAPATH, folder ?: "/etc/ssl/certs");
	return curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file) == CURLE_OK;
}

bool http_read_token(const char *path, struct buffer *token)
{
	CLEANUP(buffer_free) struct buffer contents = { 0 };

	/* In UTF-16, a NUL would end the token after one letter. */
	if (read_path(path, TOKEN_FILE_MAX_BYTES, &contents) < 0 ||
	    strlen(buffer_text(&contents)) < contents.size)
		return false;

	const char *word = skip_bom(trim(buffer_text(&contents)));

	for (const char *at = word; *at; at++)
		if (!isgraph((unsigned char)*at)) /* a line break would start another header */
			return false;
	buffer_puts(token, word);
	return *word && !token->failed;
}

bool http_use_token(CURL *curl, struct buffer *token)
{
	return !curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, buffer_text(token)) &&
	       !curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
}

size_t http_keep(struct buffer *received, const char *data, size_t size, size_t limit)
{
	if (received->size + size > limit)
		return 0;
	buffer_add(received, data, size);
	return received->failed ? 0 : size;
}

/* How every request to another program is set up. */
#pragma once

#include "collectors/base/buffer.h"

#include <curl/curl.h>

/* A handle for http and https alone, with no proxy and no redirects. NULL if there is none to be had. */
CURL *http_new(curl_write_callback receive);

/* Trusts the file's certificates as well as the system's. `ca_file` may be NULL. False on failure. */
bool http_trust(CURL *curl, const char *ca_file);

/* False unless the file holds one token, which is then added to `token`. */
bool http_read_token(const char *path, struct buffer *token);
bool http_use_token(CURL *curl, struct buffer *token);

/* The body of a write callback. libcurl's own limit ignores a reply that does not state its length. */
size_t http_keep(struct buffer *received, const char *data, size_t size, size_t limit);

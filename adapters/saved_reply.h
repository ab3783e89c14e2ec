/* A server's reply as a capture holds it: a file or, for a request that failed, an errno. */
#pragma once

#include "adapters/client.h"

/* Below ROOT_REPLIES. `key` is empty for a GET. */
const char *saved_reply_path(const struct client *client, const char *endpoint, const char *key);

/* Sets how the request went from why its file cannot be read. */
void saved_reply_fail(struct client *client, int error);

/* Takes down the request that has just ended, if a capture is being made. */
void saved_reply_note(const struct client *client, const char *endpoint, const char *key,
		      const json_t *reply);

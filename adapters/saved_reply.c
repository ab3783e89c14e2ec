#include "adapters/saved_reply.h"

#include "collectors/base/text.h"

#include <errno.h>
#include <stdlib.h>

/* The last stands for any other. */
static const struct outcome {
	int error;
	bool up;
	enum reason reason;
} outcomes[] = {
	{ ETIMEDOUT, false, REASON_TIMEOUT },	   { EKEYREJECTED, true, REASON_DENIED },
	{ EBADMSG, true, REASON_BAD_RESPONSE },	   { EFBIG, true, REASON_BAD_RESPONSE },
	{ EHOSTDOWN, false, REASON_BAD_RESPONSE }, { ENOMEM, false, REASON_INCOMPLETE },
	{ EBUSY, true, REASON_INCOMPLETE },	   { ECONNREFUSED, false, REASON_UNREACHABLE },
};

/* The reply to /api/ps is NAME/api_ps.json, and one to /api/show is NAME/api_show_KEY.json. */
const char *saved_reply_path(const struct client *client, const char *endpoint, const char *key)
{
	CLEANUP(buffer_free) struct buffer path = { 0 };
	const char *name = client->run->server->name;

	for (const char *at = name; *at; at++)
		buffer_printf(&path, strchr("/%", *at) || (at == name && *at == '.') ? "%%%02X" : "%c", *at);
	for (const char *at = endpoint; *at; at++)
		buffer_add(&path, *at == '/' && at != endpoint ? "_" : at, 1);
	buffer_printf(&path, "%s%s.json", *key ? "_" : "", key);
	return arena_string(client->run->arena, buffer_text(&path));
}

void saved_reply_fail(struct client *client, int error)
{
	size_t i = 0;

	while (i < COUNT(outcomes) - 1 && outcomes[i].error != error)
		i++;
	client->up = outcomes[i].up;
	client->reason = outcomes[i].reason;
}

void saved_reply_note(const struct client *client, const char *endpoint, const char *key, const json_t *reply)
{
	if (!client->run->files->roots->recording)
		return;

	char *text = reply ? json_dumps(reply, JSON_COMPACT) : NULL;
	size_t i = 0;

	while (i < COUNT(outcomes) - 1 &&
	       (outcomes[i].up != client->up || outcomes[i].reason != client->reason))
		i++;
	reader_note(client->run->files, ROOT_REPLIES,
		    (struct note){ NOTE_READ, text ? 0 : outcomes[i].error,
				   saved_reply_path(client, endpoint, key), text, text ? strlen(text) : 0 });
	free(text);
}

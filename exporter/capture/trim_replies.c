/* Of a server's reply, only the fields that an adapter reads. */
#include "adapters/fields.h"
#include "collectors/base/text.h"
#include "exporter/capture/trim.h"

#include <stdlib.h>

static const char *const fields[] = {
	"models",
	"name",
	"model",
	"details",
	"family",
	"quantization_level",
	"size",
	"size_vram",
	"context_length",
	"expires_at",
	"digest",
	"version",
	"data",
	"id",
	"owned_by",
	"meta",
	"n_ctx",
	"status",
	"value",
	"is_sleeping",
	"running",
	"state",
	"all_models_loaded",
	"model_name",
	"pid",
	"recipe_options",
	"ctx_size",
	"loaded_instances",
	"config",
	"architecture",
	"arch",
	"quantization",
	"loaded_context_length",
	"max_model_len",
	NULL,
};

/* Of these only the presence counts. */
static const char *const marks[] = { "remote_host", "remote_model", NULL };

/* Of these only the port, since a URL may hold credentials. */
static const char *const urls[] = { "proxy", "backend_url", NULL };

/* The file of the first FROM line. */
static json_t *trim_modelfile(struct arena *arena, const char *modelfile)
{
	const char *from = line_after(modelfile, "FROM ") ?: "";

	return json_sprintf("FROM %s\n", base_name(arena_copy(arena, from, strcspn(from, "\r\n"))));
}

/* reply_parse() bounds the depth. */
static json_t *trim_value(struct arena *arena, json_t *value)
{
	double number = json_number_value(value);
	const char *key;
	json_t *item, *kept;

	if (json_is_array(value)) {
		kept = json_array();
		for (size_t i = 0; i < json_array_size(value); i++)
			json_array_append_new(kept, trim_value(arena, json_array_get(value, i)));
		return kept;
	}
	if (json_is_real(value) && number >= 0 && number <= (double)READING_MAX &&
	    number == (double)(int64_t)number)
		return json_integer((int64_t)number);
	if (!json_is_object(value))
		return json_incref(value);
	kept = json_object();
	json_object_foreach(value, key, item)
	{
		if (name_index(fields, key) >= 0)
			json_object_set_new(kept, key, trim_value(arena, item));
		else if (name_index(marks, key) >= 0 && field_text(value, key))
			json_object_set_new(kept, key, json_string("remote"));
		else if (name_index(urls, key) >= 0 && field_url_port(value, key))
			json_object_set_new(kept, key,
					    json_sprintf("http://127.0.0.1:%d", field_url_port(value, key)));
		else if (equal(key, "args") && field_flag_port(value, key))
			json_object_set_new(
				kept, key,
				json_pack("[so]", "--port", json_sprintf("%d", field_flag_port(value, key))));
		else if (equal(key, "modelfile") && field_text(value, key))
			json_object_set_new(kept, key, trim_modelfile(arena, field_text(value, key)));
	}
	return kept;
}

/* What does not parse is saved empty, which is as bad a response. */
void trim_reply(struct trimmer *trimmer, const struct note *note, struct buffer *out)
{
	json_auto_t *reply = reply_parse(note->data, note->size);
	json_auto_t *kept = reply ? trim_value(trimmer->arena, reply) : NULL;
	char *text = kept ? json_dumps(kept, JSON_COMPACT) : NULL;

	out->failed |= reply && !text;
	buffer_puts(out, text ?: "");
	free(text);
}

#include "exporter/input/snapshot.h"

#include "collectors/base/text.h"
#include "exporter/view/fields.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

/* `fit` weighs each model on each device, so a limit on bytes alone would leave their product too large. */
#define DEVICES_MAX 256
#define LOADED_MODELS_MAX 2000

struct parser {
	struct arena *arena;
	struct failure *failure;
};

static int read_word(struct parser in, const struct place *place, const char *const *names, unsigned *index)
{
	int found = name_index(names, json_string_value(place->value) ?: "");
	const char *list = "";

	if (found >= 0) {
		*index = found;
		return 0;
	}
	for (; *names; names++)
		list = and_name(in.arena, list, *names);
	return refuse_value(place, arena_printf(in.arena, "one of %s", list), in.failure);
}

/* An enum has "none" just past its names. One that is a label has no such value, and views rely on that. */
static int read_enum(struct parser in, const struct field *field, const struct place *place, unsigned *value)
{
	int fallback = name_index(field->names, "unknown");

	if (is_given(place) || (field->label && fallback < 0))
		return read_word(in, place, field->names, value);
	while (field->names[*value] && (int)*value != fallback)
		++*value;
	return 0;
}

static int read_bool(struct parser in, const struct place *place, bool *value)
{
	*value = json_is_true(place->value);
	return !is_given(place) || json_is_boolean(place->value)
		       ? 0
		       : refuse_value(place, "true or false", in.failure);
}

static int read_unknown(struct parser in, const struct place *place, struct reading *reading)
{
	struct place why = place_member(place->parent, arena_printf(in.arena, "%s_reason", place->key));
	unsigned index = REASON_ABSENT - REASON_NO_DEVICE;
	int error = is_given(&why) ? read_word(in, &why, reason_names + REASON_NO_DEVICE, &index) : 0;

	*reading = unknown(REASON_NO_DEVICE + index);
	return error;
}

static int read_negative(struct parser in, const struct field *field, const struct place *place,
			 int64_t *value)
{
	CLEANUP(reply_free) json_t *amount = json_real(-json_number_value(place->value));
	struct place mirrored = *place;

	mirrored.value = amount;

	int error = input_number(&mirrored, field->decimals, value, in.failure);

	*value = -*value;
	return error;
}

static int read_reading(struct parser in, const struct field *field, const struct place *place,
			struct reading *reading)
{
	bool flag;

	if (!is_given(place))
		return place->value ? read_unknown(in, place, reading) : 0;
	*reading = known(json_is_true(place->value));
	if (field->may_be_negative && json_number_value(place->value) < 0)
		return read_negative(in, field, place, &reading->value);
	return field->flag ? read_bool(in, place, &flag)
			   : input_number(place, field->decimals, &reading->value, in.failure);
}

static int read_pid(struct parser in, const struct place *place, int *pid)
{
	int64_t number = 0;
	int error = input_number(place, 0, &number, in.failure);

	*pid = (int)number;
	return number > INT_MAX ? refuse_value(place, "a number below 2^31", in.failure) : error;
}

static int read_object(struct parser in, const struct field *field, const struct place *place, char *item);

static int read_list(struct parser in, const struct field *field, const struct place *place, void *list)
{
	int error = 0;

	if (is_given(place) && !json_is_array(place->value))
		return refuse_value(place, "a list", in.failure);
	for (size_t i = 0; !error && !in.arena->failed && i < json_array_size(place->value); i++) {
		struct place item = place_item(place, i);

		if (field->type == FIELD_NUMBERS)
			error = read_pid(in, &item, list_push(in.arena, list, sizeof(int)));
		else if (field->type == FIELD_TEXTS)
			error = input_text(&item, in.arena, list_push(in.arena, list, sizeof(char *)),
					   in.failure);
		else if (!is_given(&item))
			error = refuse_value(&item, "an object", in.failure);
		else
			error = read_object(in, field + 1, &item,
					    list_push(in.arena, list, field->item_size));
	}
	return error;
}

static int read_field(struct parser in, const struct field *field, const struct place *object, void *member)
{
	struct place place = place_member(object, field->key);

	switch (field->type) {
	case FIELD_TEXT:
		return input_text(&place, in.arena, member, in.failure);
	case FIELD_ENUM:
		return read_enum(in, field, &place, member);
	case FIELD_BOOL:
		return read_bool(in, &place, member);
	case FIELD_READING:
		return read_reading(in, field, &place, member);
	case FIELD_OBJECT:
		return read_object(in, field + 1, &place, member);
	default:
		return read_list(in, field, &place, member);
	}
}

/* Walks a missing object too, which gives its texts and enums their empty values. */
static int read_object(struct parser in, const struct field *field, const struct place *place, char *item)
{
	if (is_given(place) && !json_is_object(place->value))
		return refuse_value(place, "an object", in.failure);
	for (; field->type != FIELD_END; field++) {
		if (field->key && read_field(in, field, place, item + field->offset) < 0)
			return -EINVAL;
		if (field->type == FIELD_OBJECT || field->type == FIELD_LIST)
			field = field_end(field);
	}
	return 0;
}

static int check_version(const struct place *top, struct failure *failure)
{
	struct place place = place_member(top, "version");
	int64_t version = 0;

	if (!is_given(&place))
		return refuse(failure, "not a snapshot: it has no version; save one with `status --json`");
	if (input_number(&place, 0, &version, failure) < 0)
		return -EINVAL;
	if (version > SNAPSHOT_VERSION)
		return refuse(failure,
			      "snapshot version %" PRId64
			      " is newer than %d, which this program reads; upgrade it",
			      version, SNAPSHOT_VERSION);
	if (version == 0)
		return refuse_value(&place, "1 or more", failure);
	/* The answers of other commands have a version too. */
	if (!json_object_get(top->value, "devices") && !json_object_get(top->value, "host"))
		return refuse(
			failure,
			"not a snapshot: it has neither devices nor host; save one with `status --json`");
	return 0;
}

static int check_counts(const json_t *top, struct failure *failure)
{
	const json_t *servers = json_object_get(top, "servers");
	size_t models = 0;

	for (size_t i = 0; i < json_array_size(servers); i++)
		models += json_array_size(json_object_get(json_array_get(servers, i), "models"));
	if (json_array_size(json_object_get(top, "devices")) > DEVICES_MAX || models > LOADED_MODELS_MAX)
		return refuse(failure, "it is past the limit of %d devices or %d loaded models", DEVICES_MAX,
			      LOADED_MODELS_MAX);
	return 0;
}

const struct snapshot *snapshot_parse(struct buffer *text, struct arena *arena, struct failure *failure)
{
	CLEANUP(reply_free) json_t *json = input_parse(text, failure);
	struct snapshot *snapshot = arena_alloc(arena, sizeof(*snapshot));
	struct place top = { .value = json };

	if (!json || check_version(&top, failure) < 0 || check_counts(json, failure) < 0 ||
	    (snapshot && read_object((struct parser){ arena, failure }, fields, &top, (char *)snapshot) < 0))
		return NULL;
	if (!snapshot || arena->failed) {
		refuse(failure, "%s", strerror(ENOMEM));
		return NULL;
	}
	/* Advice falls back on the usual module where this is NULL. */
	if (equal(snapshot->host.ttm_module ?: "", ""))
		snapshot->host.ttm_module = NULL;
	return snapshot;
}

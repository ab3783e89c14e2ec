#include "exporter/view/json.h"

#include "exporter/view/fields.h"

#include <stdio.h>

static json_t *reading_json(const struct field *field, int64_t value)
{
	int64_t unit = 1;

	for (int i = 0; i < field->decimals; i++)
		unit *= 10;
	if (field->flag)
		return json_boolean(value);
	return field->decimals ? json_real((double)value / (double)unit) : json_integer(value);
}

static int set_reading(json_t *object, const struct field *field, struct reading reading)
{
	char key[96];

	if (!applies(reading))
		return 0;
	if (is_known(reading))
		return json_object_set_new_nocheck(object, field->key, reading_json(field, reading.value));
	snprintf(key, sizeof(key), "%s_reason", field->key);
	return json_object_set_new_nocheck(object, field->key, json_null())
		       ?: json_object_set_new_nocheck(object, key, json_string(reason_names[reading.reason]));
}

static json_t *list_json(const struct field *field, struct list list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list.count; i++) {
		json_t *item = field->type == FIELD_NUMBERS ? json_integer(((const int *)list.at)[i])
			       : field->type == FIELD_TEXTS
				       ? json_string(((const char *const *)list.at)[i])
				       : fields_to_json(field + 1, list.at + i * field->item_size);

		if (json_array_append_new(array, item) < 0) {
			json_decref(array);
			return NULL;
		}
	}
	return array;
}

static int set_field(json_t *object, const struct field *field, const char *item)
{
	const char *member = item + field->offset;

	switch (field->type) {
	case FIELD_READING:
		return set_reading(object, field, *(const struct reading *)member);
	case FIELD_BOOL:
		return json_object_set_new_nocheck(object, field->key, json_boolean(*(const bool *)member));
	case FIELD_OBJECT:
		return json_object_set_new_nocheck(object, field->key, fields_to_json(field + 1, member));
	case FIELD_LIST:
	case FIELD_NUMBERS:
	case FIELD_TEXTS:
		return json_object_set_new_nocheck(object, field->key,
						   list_json(field, field_list(field, item)));
	default:
		member = field_as_text(field, item);
		return *member ? json_object_set_new_nocheck(object, field->key, json_string(member)) : 0;
	}
}

json_t *fields_to_json(const struct field *field, const void *item)
{
	json_t *object = json_object();

	for (; field->type != FIELD_END; field++) {
		if (field->key && set_field(object, field, item) < 0) {
			json_decref(object);
			return NULL;
		}
		if (field->type == FIELD_OBJECT || field->type == FIELD_LIST)
			field = field_end(field);
	}
	return object;
}

static int append(const char *text, size_t size, void *out)
{
	buffer_add(out, text, size);
	return 0;
}

void json_write(json_t *document, struct buffer *out)
{
	if (!document ||
	    json_dump_callback(document, append, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) < 0)
		out->failed = true;
	buffer_puts(out, "\n");
	json_decref(document);
}

void snapshot_write_json(const struct snapshot *snapshot, struct buffer *out)
{
	json_write(fields_to_json(fields, snapshot), out);
}

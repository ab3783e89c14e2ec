#include "exporter/input/catalog.h"

#include "collectors/base/text.h"
#include "exporter/input/json.h"

#include <errno.h>

static int read_name(const struct place *object, const char *key, struct arena *arena, const char **name,
		     struct failure *failure)
{
	struct place place = place_member(object, key);

	if (!json_is_object(object->value))
		return refuse_value(object, "an object", failure);
	if (!json_string_length(place.value))
		return refuse_value(&place, "a name", failure);
	return input_text(&place, arena, name, failure);
}

static int read_size(const struct place *place, struct arena *arena, struct reading *size,
		     struct failure *failure)
{
	const char *text = json_string_value(place->value);

	*size = is_given(place) ? known(0) : unknown(REASON_ABSENT);
	if (text)
		return parse_size_of(place_path(place, arena), text, size, failure);
	return is_given(place) ? input_number(place, 0, &size->value, failure) : 0;
}

static int read_variant(const struct place *place, struct arena *arena, struct variant *variant,
			struct failure *failure)
{
	struct place backend = place_member(place, "backend"), size = place_member(place, "min_bytes");

	if (read_name(place, "id", arena, &variant->id, failure) < 0 ||
	    input_text(&backend, arena, &variant->backend, failure) < 0)
		return -EINVAL;

	char word[NAME_MAX_BYTES];

	COPY(word, variant->backend);

	int index = name_index(backend_names, trim(word));

	if (index >= 0)
		variant->backend = backend_names[index];
	return read_size(&size, arena, &variant->min_bytes, failure);
}

static int read_model(const struct place *place, struct arena *arena, struct catalog_model *model,
		      struct failure *failure)
{
	struct place variants = place_member(place, "variants");
	int error = read_name(place, "alias", arena, &model->alias, failure);

	if (!error && !json_is_array(variants.value))
		return refuse_value(&variants, "a list", failure);
	for (size_t i = 0; !error && i < json_array_size(variants.value); i++) {
		struct place item = place_item(&variants, i);

		error = read_variant(&item, arena, PUSH(arena, model->variants), failure);
	}
	return error;
}

int catalog_read(const char *path, struct arena *arena, struct catalog *catalog, struct failure *failure)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(reply_free)
	json_t *json = input_read(path, &text, failure) ? NULL : input_parse(&text, failure);
	struct place top = { .value = json }, models = place_member(&top, "models");
	int error = json ? 0 : -EINVAL;

	if (!error && !json_is_array(models.value))
		return refuse_value(&models, "a list", failure);
	for (size_t i = 0; !error && i < json_array_size(models.value); i++) {
		struct place item = place_item(&models, i);

		error = read_model(&item, arena, PUSH(arena, catalog->models), failure);
	}
	return error;
}

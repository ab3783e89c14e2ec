/* The one description of a snapshot. The exposition, the JSON and the metric reference all come from it. */
#pragma once

#include "exporter/model/snapshot.h"

enum field_type {
	FIELD_TEXT, /* const char * */
	FIELD_ENUM, /* with `names` */
	FIELD_BOOL,
	FIELD_READING,
	FIELD_INFO,    /* no member: a metric whose value is 1 */
	FIELD_NUMBERS, /* LIST(int) */
	FIELD_TEXTS,   /* LIST(const char *) */
	FIELD_OBJECT,  /* the rows up to the matching FIELD_END describe a struct... */
	FIELD_LIST,    /* ...or each item of a LIST */
	FIELD_END,
};

struct field {
	enum field_type type;
	size_t offset;
	const char *key; /* in JSON; NULL to leave it out */
	const char *const *names;
	size_t item_size;

	const char *label; /* on every later metric of this item and of the items in it */
	bool info_only;	   /* on the next FIELD_INFO alone */

	const char *metric; /* less `gpumem_`. Its suffix gives its type: _total, _info, else a gauge */
	const char *help; /* NULL if another row has the metric, and this one tells only why it is missing */
	int decimals;	  /* the reading counts units of 10^-decimals */
	bool may_be_negative;
	bool flag; /* true or false in JSON */
};

/* Ends with the FIELD_END of the snapshot itself. */
extern const struct field fields[];
extern const size_t fields_length;
extern const struct field unknown_field;

/* The FIELD_END that matches a FIELD_OBJECT or FIELD_LIST. */
const struct field *field_end(const struct field *field);

/* A FIELD_TEXT, FIELD_ENUM or FIELD_BOOL as text; empty if there is none. */
const char *field_as_text(const struct field *field, const void *item);

/* The list of a FIELD_LIST. */
struct list field_list(const struct field *field, const void *item);

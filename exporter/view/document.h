/*
 * What a person is shown, apart from how: titles, lines and tables, in order. terminal.h and html.h render
 * it. Start from { 0 }. Text is copied, may come from outside, and always stays on one line.
 */
#pragma once

#include "collectors/base/arena.h"
#include "collectors/base/reading.h"

enum tone { TONE_PLAIN, TONE_QUIET, TONE_GOOD, TONE_WARN, TONE_BAD };

struct cell {
	const char *text; /* NULL or "" if there is nothing to show */
	enum tone tone;
	bool is_bar;
	int percent; /* of a bar */
};

struct column {
	const char *heading;
	bool right;
	bool used; /* some row has something here; renderers leave out the other columns */
};

struct row {
	LIST(struct cell) cells; /* one for each column */
};

struct block {
	enum { BLOCK_TITLE, BLOCK_LINE, BLOCK_TABLE } kind;
	struct cell line; /* of a title or a line */
	bool has_headings, bounded;
	LIST(struct column) columns;
	LIST(struct row) rows;
};

struct document {
	struct arena arena; /* if it failed, so does rendering */
	bool roomy;	    /* set before filling it, if it need not fit one screen */
	bool bounded; /* a terminal may cut any long cell of the tables that follow, and not only the first */
	LIST(struct block) blocks;
};

void document_free(struct document *doc);

/* Starts a section. */
void add_title(struct document *doc, const char *format, ...) PRINTF(2);

/* An empty line is left out. */
void add_line(struct document *doc, enum tone tone, const char *format, ...) PRINTF(3);

/* Takes the headings; one that starts with '>' aligns its column right. A table with no rows is left out. */
#define ADD_TABLE(doc, ...) add_table((doc), (const char *const[]){ __VA_ARGS__, NULL })
void add_table(struct document *doc, const char *const *headings);

/* Takes cells, for the table that was added last. Those not given are empty. */
#define ADD_ROW(doc, ...)                                                                                    \
	add_row((doc), (struct cell[]){ __VA_ARGS__ }, COUNT(((struct cell[]){ __VA_ARGS__ })))
void add_row(struct document *doc, const struct cell *cells, size_t count);

struct cell text_cell(enum tone tone, const char *text);

/* A reading as `text` if it is known, as "unknown (denied)" if not, and empty if it does not apply. */
struct cell reading_cell(struct document *doc, struct reading reading, const char *text);
struct cell size_cell(struct document *doc, struct reading bytes);
struct cell count_cell(struct document *doc, struct reading count);

/* Empty unless both are known and there is a whole to take a part of. */
struct cell bar_cell(struct reading part, struct reading whole);

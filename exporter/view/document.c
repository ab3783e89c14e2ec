#include "exporter/view/document.h"

#include "collectors/base/size.h"

#include <inttypes.h>
#include <string.h>

#define NEARLY_FULL_PERCENT 90

void document_free(struct document *doc)
{
	arena_free(&doc->arena);
	*doc = (struct document){ 0 };
}

static const char *one_line(struct document *doc, const char *text)
{
	char *copy = text ? arena_alloc(&doc->arena, strlen(text) + 1) : NULL;

	if (!copy)
		return "";
	for (size_t i = 0; text[i]; i++)
		copy[i] = (unsigned char)text[i] < ' ' ? ' ' : text[i];
	return copy;
}

void add_title(struct document *doc, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct cell line =
		text_cell(TONE_PLAIN, one_line(doc, arena_vprintf(&doc->arena, format, arguments)));
	va_end(arguments);
	*PUSH(&doc->arena, doc->blocks) = (struct block){ BLOCK_TITLE, line };
}

void add_line(struct document *doc, enum tone tone, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct cell line = text_cell(tone, one_line(doc, arena_vprintf(&doc->arena, format, arguments)));
	va_end(arguments);
	if (*line.text)
		*PUSH(&doc->arena, doc->blocks) = (struct block){ BLOCK_LINE, line };
}

void add_table(struct document *doc, const char *const *headings)
{
	struct block table = { BLOCK_TABLE, .bounded = doc->bounded };

	for (; *headings; headings++) {
		bool right = **headings == '>';
		const char *heading = one_line(doc, *headings + right);

		table.has_headings |= *heading != '\0';
		*PUSH(&doc->arena, table.columns) = (struct column){ heading, right };
	}
	*PUSH(&doc->arena, doc->blocks) = table;
}

void add_row(struct document *doc, const struct cell *cells, size_t count)
{
	if (doc->arena.failed) /* the table may be missing */
		return;

	struct block *table = &doc->blocks.at[doc->blocks.count - 1];
	struct row row = { 0 };
	bool blank = true;

	for (size_t i = 0; i < table->columns.count; i++) {
		struct cell cell = i < count ? cells[i] : (struct cell){ 0 };

		cell.text = one_line(doc, cell.text);
		table->columns.at[i].used |= cell.is_bar || *cell.text;
		blank &= !cell.is_bar && !*cell.text;
		*PUSH(&doc->arena, row.cells) = cell;
	}
	if (!blank) /* a table with no column in use cannot be drawn */
		*PUSH(&doc->arena, table->rows) = row;
}

struct cell text_cell(enum tone tone, const char *text)
{
	return (struct cell){ text, tone };
}

struct cell reading_cell(struct document *doc, struct reading reading, const char *text)
{
	if (is_unknown(reading))
		return text_cell(TONE_WARN,
				 arena_printf(&doc->arena, "unknown (%s)", reason_names[reading.reason]));
	return text_cell(TONE_PLAIN, is_known(reading) ? text : "");
}

struct cell size_cell(struct document *doc, struct reading bytes)
{
	return reading_cell(doc, bytes, size_format(&doc->arena, bytes.value));
}

struct cell count_cell(struct document *doc, struct reading count)
{
	return reading_cell(doc, count, arena_printf(&doc->arena, "%" PRId64, count.value));
}

struct cell bar_cell(struct reading part, struct reading whole)
{
	if (!is_known(part) || !exceeds(whole, known(0)))
		return (struct cell){ 0 };

	int percent = exceeds(part, whole) ? 100 : (int)((100 * part.value + whole.value / 2) / whole.value);

	return (struct cell){ .tone = percent < NEARLY_FULL_PERCENT ? TONE_GOOD : TONE_WARN,
			      .is_bar = true,
			      .percent = percent };
}

#include "exporter/view/terminal.h"

#include "collectors/base/text.h"

#include <errno.h>
#include <langinfo.h>
#include <libsmartcols.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define BAR_WIDTH 20
#define SCREEN_WIDTH 100
#define NAME_WIDTH_MIN 28
#define CELL_WIDTH_MAX 80 /* more than the figures in any cell of `status` */
#define GAP "  "
#define CUT "..."
#define INDENT "  "
#define BOLD "\033[1m"
#define RESET "\033[0m"

static const char *const colours[] = {
	[TONE_PLAIN] = NULL,	  [TONE_QUIET] = "\033[2m", [TONE_GOOD] = "\033[32m",
	[TONE_WARN] = "\033[33m", [TONE_BAD] = "\033[31m",
};

struct terminal terminal_of_stdout(void)
{
	bool movable = isatty(STDOUT_FILENO) && !equal(getenv("TERM") ?: "", "dumb");

	return (struct terminal){ .movable = movable,
				  .colour = movable && equal(getenv("NO_COLOR") ?: "", ""),
				  .utf8 = equal(nl_langinfo(CODESET), "UTF-8") };
}

static void write_bar(int percent, struct terminal terminal, struct buffer *out)
{
	const char *full = terminal.utf8 ? "█" : "#", *empty = terminal.utf8 ? "░" : ".";
	int filled = (percent * BAR_WIDTH + 50) / 100;

	for (int i = 0; i < BAR_WIDTH; i++)
		buffer_puts(out, i < filled ? full : empty);
	buffer_printf(out, " %3d%%", percent);
}

static void write_cell(struct cell cell, struct terminal terminal, struct buffer *out)
{
	if (cell.is_bar) {
		write_bar(cell.percent, terminal, out);
		return;
	}
	/* To a terminal of another encoding, the later bytes of a UTF-8 character may be controls. */
	for (const unsigned char *at = (const unsigned char *)cell.text; *at; at++) {
		if (terminal.utf8 || *at < 0x80)
			buffer_add(out, at, 1);
		else if (*at >= 0xc0)
			buffer_puts(out, "?");
	}
}

static void write_line(struct cell line, const char *colour, struct terminal terminal, struct buffer *out)
{
	bool coloured = terminal.colour && colour;

	buffer_puts(out, coloured ? colour : "");
	write_cell(line, terminal, out);
	buffer_puts(out, coloured ? RESET "\n" : "\n");
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += starts_character(*text);
	return count;
}

static size_t column_width(const struct block *block, size_t column)
{
	size_t width = characters(block->columns.at[column].heading);

	FOR_EACH (row, block->rows) {
		struct cell cell = row->cells.at[column];

		width = MAX(width, cell.is_bar ? BAR_WIDTH + strlen(" 100%") : characters(cell.text));
	}
	return width;
}

/* The first column has the names, and gets what the figures leave of the screen. */
static size_t name_width(const struct block *block)
{
	size_t taken = strlen(INDENT);

	for (size_t i = 1; i < block->columns.count; i++)
		if (block->columns.at[i].used)
			taken += strlen(GAP) + column_width(block, i);
	return taken + NAME_WIDTH_MIN < SCREEN_WIDTH ? SCREEN_WIDTH - taken : NAME_WIDTH_MIN;
}

/* Drops the middle, since pods and models differ at either end. */
static const char *shorten(const char *name, size_t width, struct buffer *out)
{
	size_t length = characters(name), kept = width - strlen(CUT), head = kept / 2, seen = 0;

	if (length <= width)
		return name;
	for (; *name; name++) {
		seen += starts_character(*name);
		if (seen <= head || seen > length - (kept - head))
			buffer_add(out, name, 1);
		else if (seen == head + 1 && starts_character(*name))
			buffer_puts(out, CUT);
	}
	return out->failed ? CUT : buffer_text(out);
}

/* With no `row`, adds the headings. */
static bool fill_line(struct libscols_table *table, const struct block *block, const struct row *row,
		      size_t width, struct terminal terminal)
{
	struct libscols_line *line = scols_table_new_line(table, NULL);
	CLEANUP(buffer_free) struct buffer text = { 0 };
	CLEANUP(buffer_free) struct buffer name = { 0 };
	size_t place = 0;

	if (!line)
		return false;
	for (size_t i = 0; i < block->columns.count; i++) {
		struct cell cell =
			row ? row->cells.at[i] : text_cell(TONE_QUIET, block->columns.at[i].heading);

		if (!block->columns.at[i].used)
			continue;

		struct libscols_cell *target = scols_line_get_cell(line, place++);

		buffer_clear(&name);
		if (i == 0 || block->bounded)
			cell.text = shorten(cell.text, i == 0 ? width : CELL_WIDTH_MAX, &name);
		buffer_clear(&text);
		write_cell(cell, terminal, &text);
		if (text.failed || (text.size && (scols_cell_set_data(target, buffer_text(&text)) < 0 ||
						  scols_cell_set_color(target, colours[cell.tone]) < 0)))
			return false;
	}
	return true;
}

static bool fill_table(struct libscols_table *table, const struct block *block, size_t width,
		       struct terminal terminal)
{
	/* The layout must not depend on where it is shown, and a figure is never cut short. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_colors(table, terminal.colour);
	scols_table_enable_noheadings(table, true);
	scols_table_enable_minout(table, true);
	if (scols_table_set_column_separator(table, GAP) < 0)
		return false;
	FOR_EACH (column, block->columns)
		if (column->used && !scols_table_new_column(table, "", 0, column->right ? SCOLS_FL_RIGHT : 0))
			return false;
	if (block->has_headings && !fill_line(table, block, NULL, width, terminal))
		return false;
	FOR_EACH (row, block->rows)
		if (!fill_line(table, block, row, width, terminal))
			return false;
	return true;
}

static void write_table(const struct block *block, struct terminal terminal, struct buffer *out)
{
	struct libscols_table *table = scols_new_table();
	size_t width = name_width(block);
	char *text = NULL;

	/* The library carries on when it runs out of memory, and only errno tells. */
	errno = 0;
	if (!table || !fill_table(table, block, width, terminal) ||
	    scols_print_table_to_string(table, &text) < 0 || errno == ENOMEM)
		out->failed = true;
	for (char *rest = text; rest && *rest;)
		buffer_printf(out, INDENT "%s\n", strsep(&rest, "\n"));
	if (column_width(block, 0) > width) {
		buffer_puts(out, INDENT);
		write_line(text_cell(TONE_QUIET, "Long names are cut; `status --json` has them whole."),
			   colours[TONE_QUIET], terminal, out);
	}
	free(text);
	scols_unref_table(table);
}

void terminal_write(const struct document *doc, struct terminal terminal, struct buffer *out)
{
	bool in_section = false, has_table = false;

	if (doc->arena.failed) {
		out->failed = true;
		return;
	}
	FOR_EACH (block, doc->blocks) {
		if (block->kind == BLOCK_TITLE) {
			buffer_puts(out, block == doc->blocks.at ? "" : "\n");
			write_line(block->line, BOLD, terminal, out);
			in_section = true;
			has_table = false;
		} else if (block->kind == BLOCK_LINE) {
			buffer_puts(out, in_section ? INDENT : "");
			write_line(block->line, colours[block->line.tone], terminal, out);
		} else if (block->rows.count) {
			buffer_puts(out, has_table ? "\n" : "");
			write_table(block, terminal, out);
			has_table = true;
		}
	}
}

#include "exporter/view/html.h"

static const char *const classes[] = {
	[TONE_PLAIN] = "plain", [TONE_QUIET] = "quiet", [TONE_GOOD] = "good",
	[TONE_WARN] = "warn",	[TONE_BAD] = "bad",
};

/* Text never goes into an attribute, so quotes can stay. */
static void write_text(const char *text, struct buffer *out)
{
	for (; *text; text++) {
		if (strchr("<>&", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_add(out, text, 1);
	}
}

static void write_element(const char *tag, struct cell cell, bool right, struct buffer *out)
{
	buffer_printf(out, "<%s class=\"%s%s\">", tag, classes[cell.tone], right ? " right" : "");
	if (cell.is_bar)
		buffer_printf(out, "<span class=\"bar\"><span style=\"width:%d%%\"></span></span>%d%%",
			      cell.percent, cell.percent);
	else
		write_text(cell.text, out);
	buffer_printf(out, "</%s>\n", tag);
}

static void write_table(const struct block *table, struct buffer *out)
{
	buffer_puts(out, "<div class=\"table\"><table>\n");
	if (table->has_headings) {
		buffer_puts(out, "<tr>");
		FOR_EACH (column, table->columns)
			if (column->used)
				write_element("th", text_cell(TONE_QUIET, column->heading), column->right,
					      out);
		buffer_puts(out, "</tr>\n");
	}
	FOR_EACH (row, table->rows) {
		buffer_puts(out, "<tr>");
		for (size_t i = 0; i < table->columns.count; i++)
			if (table->columns.at[i].used)
				write_element("td", row->cells.at[i], table->columns.at[i].right, out);
		buffer_puts(out, "</tr>\n");
	}
	buffer_puts(out, "</table></div>\n");
}

void html_write(const struct document *doc, struct buffer *out)
{
	bool in_section = false;

	if (doc->arena.failed) {
		out->failed = true;
		return;
	}
	FOR_EACH (block, doc->blocks) {
		if (block->kind == BLOCK_TITLE) {
			buffer_puts(out, in_section ? "</section>\n<section>\n" : "<section>\n");
			write_element("h2", block->line, false, out);
			in_section = true;
		} else if (block->kind == BLOCK_LINE) {
			write_element("p", block->line, false, out);
		} else if (block->rows.count) {
			write_table(block, out);
		}
	}
	buffer_puts(out, in_section ? "</section>\n" : "");
}

#include "exporter/commands/output.h"

#include "exporter/commands/commands.h"
#include "exporter/view/json.h"
#include "exporter/view/terminal.h"

#include <stdio.h>

/* main() reports a failed write. */
static int print(const struct buffer *text, int status)
{
	if (text->failed || starved) {
		log_error("out of memory");
		return STATUS_NO;
	}
	if (text->size)
		fwrite(text->data, 1, text->size, stdout);
	return status;
}

int print_document(const struct document *doc, int status)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	terminal_write(doc, terminal_of_stdout(), &text);
	return print(&text, status);
}

int print_json(json_t *json, int status)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };

	json_write(json, &text);
	return print(&text, status);
}

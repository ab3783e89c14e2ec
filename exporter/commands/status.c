#include "exporter/view/status.h"
#include "exporter/commands/commands.h"
#include "exporter/commands/interrupt.h"
#include "exporter/commands/machines.h"
#include "exporter/commands/output.h"
#include "exporter/view/json.h"
#include "exporter/view/terminal.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WATCH_SECONDS 1
#define CURSOR_HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

/* Draws over the last frame, which does not flicker, and stops short of scrolling the top away. */
static void redraw(char *frame, struct buffer *out)
{
	struct winsize window = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	buffer_puts(out, CURSOR_HOME WRAP_OFF);
	for (int row = 1; frame && *frame && row != window.ws_row; row++)
		buffer_printf(out, CLEAR_LINE "%s\n", strsep(&frame, "\n"));
	buffer_puts(out, CLEAR_BELOW WRAP_ON);
	if (frame && *frame)
		buffer_puts(out, "(more below) ");
}

static int show_frame(const struct snapshot *snapshot)
{
	CLEANUP(document_free) struct document doc = { 0 };
	CLEANUP(buffer_free) struct buffer frame = { 0 }, screen = { 0 };
	struct terminal terminal = terminal_of_stdout();
	const struct buffer *out = terminal.movable ? &screen : &frame;

	if (!snapshot)
		return STATUS_NO;
	status_describe(snapshot, &doc);
	terminal_write(&doc, terminal, &frame);
	if (terminal.movable)
		redraw(buffer_text(&frame), &screen);
	else
		buffer_puts(&frame, "\n");
	if (frame.failed || screen.failed) {
		log_error("out of memory");
		return STATUS_NO;
	}
	fwrite(out->data, 1, out->size, stdout);
	return fflush(stdout) == 0 && !ferror(stdout) ? STATUS_YES : STATUS_NO; /* main says why */
}

static int watch(const struct settings *settings)
{
	struct scraper *scraper = scraper_new(settings);
	int status;

	if (!scraper)
		return STATUS_NO;
	catch_interrupts();
	do {
		status = show_frame(scraper_collect(scraper));
		if (status != STATUS_YES || interrupted)
			break;
		sleep(WATCH_SECONDS);
	} while (!interrupted);
	scraper_free(scraper);
	return status;
}

int status_command(const struct settings *settings)
{
	if (settings->watch)
		return watch(settings);

	CLEANUP(machines_close) struct machines machines = { 0 };
	CLEANUP(document_free) struct document doc = { 0 };
	int status = machines_open(&machines, settings);

	if (status != STATUS_YES)
		return status;

	const struct machine *machine = machines.list.at;

	if (settings->json)
		return print_json(fields_to_json(fields, machine->snapshot), STATUS_YES);
	if (machine->name)
		add_line(&doc, TONE_WARN, "Snapshot from %s", machine->name);
	status_describe(machine->snapshot, &doc);
	return print_document(&doc, STATUS_YES);
}

#include "exporter/view/status.h"
#include "exporter/commands/commands.h"
#include "exporter/scrape.h"
#include "exporter/view/json.h"
#include "exporter/view/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WATCH_SECONDS 1
#define CURSOR_HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = true;
}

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

static int show(const struct settings *settings, const struct snapshot *snapshot)
{
	CLEANUP(document_free) struct document doc = { 0 };
	CLEANUP(buffer_free) struct buffer frame = { 0 }, screen = { 0 };
	struct terminal terminal = terminal_of_stdout();
	struct buffer *out = &frame;

	if (!snapshot)
		return STATUS_NO;
	if (settings->json) {
		snapshot_write_json(snapshot, &frame);
	} else {
		status_describe(snapshot, &doc);
		terminal_write(&doc, terminal, &frame);
	}
	if (settings->watch && terminal.movable) {
		redraw(buffer_text(&frame), &screen);
		out = &screen;
	} else if (settings->watch) {
		buffer_puts(&frame, "\n");
	}
	if (frame.failed || screen.failed) {
		log_error("out of memory");
		return STATUS_NO;
	}
	fwrite(out->data, 1, out->size, stdout);
	return fflush(stdout) == 0 && !ferror(stdout) ? STATUS_YES : STATUS_NO; /* main says why */
}

int status_command(const struct settings *settings)
{
	struct scraper *scraper = scraper_new(settings);
	int status;

	if (!scraper)
		return STATUS_NO;
	if (settings->watch) {
		/* A second signal ends the program, even if its output is blocked. */
		struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART | SA_RESETHAND };

		sigaction(SIGINT, &action, NULL);
		sigaction(SIGTERM, &action, NULL);
	}
	do {
		status = show(settings, scraper_collect(scraper));
		if (status != STATUS_YES || !settings->watch || interrupted)
			break;
		sleep(WATCH_SECONDS);
	} while (!interrupted);
	scraper_free(scraper);
	return status;
}

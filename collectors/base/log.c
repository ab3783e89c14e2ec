#include "collectors/base/log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *const log_level_names[] = { "error", "warn", "info", "debug", NULL };

static enum log_level shown = LEVEL_INFO;

void log_set_level(enum log_level level)
{
	shown = level;
}

void log_at(enum log_level level, const char *format, ...)
{
	char line[LOG_LINE_BYTES] = PROGRAM ": ";
	size_t size = strlen(line);
	int saved_errno = errno;
	va_list arguments;

	if (level > shown)
		return;
	va_start(arguments, format);
	vsnprintf(line + size, sizeof(line) - size, format, arguments);
	va_end(arguments);
	for (; line[size]; size++) {
		unsigned char byte = line[size];

		if (byte < ' ' || byte == 0x7f)
			line[size] = '?';
		else if (byte < 0xa0 && byte >= 0x80 && line[size - 1] == '\xc2') /* U+0080 to U+009F */
			line[size - 1] = line[size] = '?';
	}
	line[size++] = '\n';
	/* One write, so that lines from two threads never mix. There is nowhere to report its failure. */
	(void)!write(STDERR_FILENO, line, size);
	errno = saved_errno;
}

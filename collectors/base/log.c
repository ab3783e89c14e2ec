#include "collectors/base/log.h"

#include "collectors/base/size.h"

#include "collectors/base/text.h"

#include <errno.h>
#include <stdio.h>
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

int refuse(struct failure *failure, const char *format, ...)
{
	char text[sizeof(failure->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	COPY(failure->text, text);
	return -EINVAL;
}

const char *and_name(struct arena *arena, const char *list, const char *name)
{
	return *list ? arena_printf(arena, "%s, %s", list, name) : name;
}

int parse_size_of(const char *subject, const char *text, struct reading *size, struct failure *failure)
{
	int error = size_parse(text, &size->value);

	size->reason = error ? REASON_MALFORMED : REASON_NONE;
	if (error == -EDOM)
		return refuse(failure, "%s: the comma in '%.80s' is ambiguous; write 1.5GiB or 1500MiB",
			      subject, text);
	if (error == -ERANGE)
		return refuse(failure, "%s: '%.80s' is more than 8 PiB", subject, text);
	return error ? refuse(failure, "%s: '%.80s' is not a size such as 20GiB, 4.7GB or 512M", subject,
			      text)
		     : 0;
}

#include "collectors/base/failure.h"

#include "collectors/base/size.h"
#include "collectors/base/text.h"

#include <errno.h>
#include <stdio.h>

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

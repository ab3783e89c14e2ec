#pragma once

#include "collectors/base/buffer.h"
#include "exporter/view/document.h"

struct terminal {
	bool movable; /* obeys escapes, so it can be redrawn */
	bool colour, utf8;
};

/* What standard output can show and its user wants, going by TERM, NO_COLOR and the locale. */
struct terminal terminal_of_stdout(void);

/* Appends the document. Colour adds escapes and changes nothing else. */
void terminal_write(const struct document *doc, struct terminal terminal, struct buffer *out);

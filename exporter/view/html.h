#pragma once

#include "collectors/base/buffer.h"
#include "exporter/view/document.h"

/* Appends the document as elements for a page's body. page.c has the styles of their classes. */
void html_write(const struct document *doc, struct buffer *out);

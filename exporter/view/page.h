#pragma once

#include "collectors/base/buffer.h"
#include "exporter/model/snapshot.h"

/* Appends the status page, as HTML. */
void page_write(const struct snapshot *snapshot, struct buffer *out);

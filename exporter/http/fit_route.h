/* GET /api/v1/fit: the command's flags as a query. */
#pragma once

#include "exporter/http/routes.h"

/* Returns the HTTP status: 200 whatever the verdict, or 400 with an `error`. */
unsigned fit_answer(const struct snapshot *snapshot, struct MHD_Connection *asker, struct buffer *out);

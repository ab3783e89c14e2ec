/* The reverse of snapshot_write_json, from the same table. */
#pragma once

#include "exporter/input/json.h"
#include "exporter/model/snapshot.h"

/* The snapshot lasts as long as the arena. NULL on failure. */
const struct snapshot *snapshot_parse(struct buffer *text, struct arena *arena, struct failure *failure);

/* From what was read to what it means. Nothing here reads a file, a clock or the network. */
#pragma once

#include "exporter/model/snapshot.h"

/* The snapshot lives in the arena and points into the registry's results. */
void model_build(const struct registry *registry, struct arena *arena, struct snapshot *snapshot);

/* Enough for the exposition, and cheaper: a finding's evidence and remedy may be empty. */
void model_build_unworded(const struct registry *registry, struct arena *arena, struct snapshot *snapshot);

enum collector_state collector_state(const struct collector_result *result);

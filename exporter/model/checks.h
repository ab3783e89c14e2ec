/* The parts of fit_evaluate(). */
#pragma once

#include "exporter/model/room.h"

/* Runs every check. A failure decides, else an unknown, else memory. With no arena there are no words. */
struct target judge(const struct situation *at, struct arena *arena);

/* What is worth knowing and does not decide. */
void add_notes(const struct situation *at, struct arena *arena, struct target *target);

/* For a target that does not fit: the loaded models without which it would. */
void add_unloads(struct situation at, struct arena *arena, struct target *target);

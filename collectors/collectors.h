#pragma once

#include "collectors/base/source.h"

/* Ends in NULL. */
extern const struct collector *const collectors[];

extern const struct collector fdinfo_collector; /* the privileged reader runs its one source */

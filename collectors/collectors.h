#pragma once

#include "collectors/base/source.h"

/* Ends in NULL. The first lists the cards, which the sources of SCOPE_CARD wait for. */
extern const struct collector *const collectors[];

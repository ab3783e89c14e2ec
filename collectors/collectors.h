#pragma once

#include "collectors/base/source.h"

/* Ends in NULL. */
extern const struct collector *const collectors[];

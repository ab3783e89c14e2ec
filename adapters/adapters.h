#pragma once

#include "collectors/base/source.h"

/* Ends in NULL. Each is named after its kind of server, and has one source of SCOPE_SERVER. */
extern const struct collector *const adapters[];

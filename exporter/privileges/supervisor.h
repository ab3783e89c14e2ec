/* The two privileged processes. Each ends when the listener lets go of it. */
#pragma once

#include "collectors/base/source.h"

_Noreturn void run_supervisor(int control, const struct source_options *options);
_Noreturn void run_reader(int socket, const struct source_options *options);

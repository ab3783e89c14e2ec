/* What --help prints. The man page is made from it. */
#pragma once

#include "exporter/settings.h"

#include <stdio.h>

void help_write(const struct settings *settings, FILE *out);

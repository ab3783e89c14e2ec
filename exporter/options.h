/* The command line. */
#pragma once

#include "exporter/settings.h"

/* Fills the settings and loads the configuration. The roots are named, and not yet open. */
int options_parse(struct settings *settings, int argc, char *const *argv, struct failure *failure);
void options_free(struct settings *settings);

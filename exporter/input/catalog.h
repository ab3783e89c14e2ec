/* A list of models and what each variant needs. */
#pragma once

#include "exporter/model/catalog.h"

int catalog_read(const char *path, struct arena *arena, struct catalog *catalog, struct failure *failure);

/* What Ollama has on disk. No scrape asks this. */
#pragma once

#include "collectors/base/source.h"

struct installed_model {
	const char *name;
	struct reading file_bytes;
	bool cloud;
};

struct installed_models {
	struct installed_model *at;
	size_t count;
};

/* Asks the run's server. Returns REASON_NONE, or why the list is not whole. */
enum reason ollama_list_installed(struct run *run, struct installed_models *models);

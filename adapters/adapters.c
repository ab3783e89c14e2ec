#include "adapters/adapters.h"

extern const struct collector ollama_collector;

const struct collector *const adapters[] = {
	&ollama_collector,
	NULL,
};

#include "adapters/adapters.h"

extern const struct collector ollama_collector, llama_server_collector, llama_swap_collector,
	lemonade_collector, lmstudio_collector, vllm_collector;

const struct collector *const adapters[] = {
	&ollama_collector,
	&llama_server_collector,
	&llama_swap_collector,
	&lemonade_collector,
	&lmstudio_collector,
	&vllm_collector,
	NULL,
};

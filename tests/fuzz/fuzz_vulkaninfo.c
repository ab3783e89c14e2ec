#include "collectors/vulkan_dump.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(string_free) char *text = input_string(data, size);
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct vulkan_probe probe = { 0 };
	const char *fault = vulkan_dump_parse(text, size, &arena, &probe);

	REQUIRE(!fault == is_known(probe.state));
	FOR_EACH (device, probe.devices)
		FOR_EACH (heap, device->heaps)
			REQUIRE(!exceeds(heap->budget, heap->size));
	return 0;
}

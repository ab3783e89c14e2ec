/* The streams that `contention` reads. Where the bytes are cut must make no difference. */
#include "exporter/contention/stream.h"
#include "tests/fuzz/harness.h"

static void compare(enum dialect dialect, const char *data, size_t size)
{
	CLEANUP(stream_free) struct stream whole = { dialect }, bytewise = { dialect };

	stream_feed(&whole, data, size, 1);
	stream_end(&whole, 2);
	for (size_t i = 0; i < size; i++)
		stream_feed(&bytewise, data + i, 1, 1);
	stream_end(&bytewise, 2);
	REQUIRE(whole.pieces == bytewise.pieces && whole.fault == bytewise.fault);
	REQUIRE(whole.tokens.value == bytewise.tokens.value && whole.rate_milli.value >= 0);
	stream_take_refusal(&whole, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	compare(DIALECT_OLLAMA, (const char *)data, size);
	compare(DIALECT_OPENAI, (const char *)data, size);
	return 0;
}

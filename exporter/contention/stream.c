#include "exporter/contention/stream.h"

#include "adapters/fields.h"
#include "collectors/base/clock.h"
#include "collectors/base/text.h"

static void fail(struct stream *stream, const char *fault)
{
	stream->fault = fault;
	stream->over = true;
}

static bool holds_text(const json_t *object)
{
	static const char *const keys[] = { "content", "response", "thinking", "reasoning",
					    "reasoning_content" };

	for (size_t i = 0; i < COUNT(keys); i++)
		if (field_text(object, keys[i]))
			return true;
	return false;
}

static void count_piece(struct stream *stream, int64_t at_ns)
{
	if (stream->pieces++ == 0)
		stream->first_ns = at_ns;
	stream->last_ns = at_ns;
}

static void take_rate(struct stream *stream, double rate)
{
	if (rate > 0 && rate < RATE_MAX)
		stream->rate_milli = known((int64_t)(rate * 1000));
}

static void read_ollama(struct stream *stream, const json_t *json, int64_t at_ns)
{
	if (holds_text(json) || holds_text(json_object_get(json, "message")))
		count_piece(stream, at_ns);
	if (!json_is_true(json_object_get(json, "done")))
		return;

	struct reading took_ns = field_count(json, "eval_duration");

	stream->complete = stream->over = true;
	stream->tokens = field_count(json, "eval_count");
	if (is_known(stream->tokens) && is_true(took_ns))
		take_rate(stream, (double)stream->tokens.value * SECOND / (double)took_ns.value);
}

static void read_openai(struct stream *stream, const json_t *json, int64_t at_ns)
{
	const json_t *choice = json_array_get(json_object_get(json, "choices"), 0);
	struct reading tokens = field_count(json_object_get(json, "usage"), "completion_tokens");

	if (holds_text(json_object_get(choice, "delta")))
		count_piece(stream, at_ns);
	if (field_text(choice, "finish_reason"))
		stream->complete = true;
	if (is_known(tokens))
		stream->tokens = tokens;
	take_rate(stream, json_number_value(
				  json_object_get(json_object_get(json, "timings"), "predicted_per_second")));
}

static void take_words(struct stream *stream, const json_t *json)
{
	const char *words =
		field_text(json, "error") ?: field_text(json_object_get(json, "error"), "message");

	buffer_puts(&stream->said, words ?: field_text(json, "message") ?: "");
}

static void read_object(struct stream *stream, const char *text, bool is_error, int64_t at_ns)
{
	CLEANUP(reply_free) json_t *json = reply_parse(text, strlen(text));
	const json_t *error = json_object_get(json, "error");

	if (is_error || (error && !json_is_null(error))) {
		take_words(stream, json);
		fail(stream, "it reported an error");
	} else if (!json_is_object(json)) {
		fail(stream, "its stream has a line that is not a JSON object");
	} else if (stream->dialect == DIALECT_OLLAMA) {
		read_ollama(stream, json, at_ns);
	} else {
		read_openai(stream, json, at_ns);
	}
}

/* Of server-sent events, comments and other fields say nothing here. A bare object may be an error. */
static void read_line(struct stream *stream, int64_t at_ns)
{
	const char *line = skip_bom(trim(buffer_text(&stream->line)));
	const char *data = after(line, "data:"), *error = after(line, "error:");

	if (stream->line.failed)
		fail(stream, "out of memory");
	else if (*line && (stream->dialect == DIALECT_OLLAMA || *line == '{'))
		read_object(stream, line, false, at_ns);
	else if (data && equal(data + strspn(data, " "), "[DONE]"))
		stream->complete = stream->over = true;
	else if (error || (data && *data))
		read_object(stream, error ?: data, error, at_ns);
	buffer_clear(&stream->line);
}

void stream_feed(struct stream *stream, const char *data, size_t size, int64_t at_ns)
{
	while (size && !stream->over) {
		const char *end = memchr(data, '\n', size);
		size_t length = end ? (size_t)(end - data) + 1 : size;

		if (stream->line.size + length > STREAM_LINE_MAX_BYTES) {
			fail(stream, "its stream has a line of more than 1 MiB");
			return;
		}
		buffer_add(&stream->line, data, length);
		if (end)
			read_line(stream, at_ns);
		data += length;
		size -= length;
	}
}

void stream_end(struct stream *stream, int64_t at_ns)
{
	if (!stream->over)
		read_line(stream, at_ns);
	if (!stream->fault && !stream->complete)
		fail(stream,
		     stream->pieces ? "its stream ended early" : "its reply is not a stream of tokens");
	stream->over = true;
}

void stream_take_refusal(struct stream *stream, const char *body, size_t size)
{
	CLEANUP(reply_free) json_t *json = reply_parse(body, size);

	take_words(stream, json);
}

void stream_free(struct stream *stream)
{
	buffer_free(&stream->line);
	buffer_free(&stream->said);
}

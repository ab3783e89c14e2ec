/* A streamed answer, read from its bytes. It keeps counts and times, and none of the generated text. */
#pragma once

#include "collectors/base/buffer.h"
#include "collectors/base/reading.h"

#define STREAM_LINE_MAX_BYTES MIB
#define RATE_MAX 1e9 /* tokens a second */

enum dialect { DIALECT_OLLAMA, DIALECT_OPENAI };

/* Starts zeroed, but for the dialect. */
struct stream {
	enum dialect dialect;
	struct buffer line;	   /* what has come of the next one */
	int64_t pieces;		   /* that held text: each is a token, or a few */
	int64_t first_ns, last_ns; /* when they came */
	struct reading tokens;	   /* the server's own count... */
	struct reading rate_milli; /* ...and rate, in thousandths of a token a second */
	bool complete;		   /* the answer is whole, though those figures may follow */
	bool over;		   /* nothing more is read */
	const char *fault;	   /* what went wrong, if anything */
	struct buffer said;	   /* the server's words on that, not yet cleaned */
};

/* Takes bytes that came at one time. They may be cut anywhere. */
void stream_feed(struct stream *stream, const char *data, size_t size, int64_t at_ns);

/* There are no more bytes. */
void stream_end(struct stream *stream, int64_t at_ns);

/* Takes the server's words from the body of an HTTP error. */
void stream_take_refusal(struct stream *stream, const char *body, size_t size);

void stream_free(struct stream *stream);

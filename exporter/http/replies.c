#include "exporter/http/replies.h"

#include <libdeflate.h>
#include <stdlib.h>

#define GZIP_LEVEL 1 /* level 6 takes three times as long to make a scrape 3% smaller */

/* Passes the response on, or destroys it and returns NULL. A NULL value adds nothing. */
static struct MHD_Response *with_header(struct MHD_Response *response, const char *name, const char *value)
{
	if (!response || !value || MHD_add_response_header(response, name, value) == MHD_YES)
		return response;
	MHD_destroy_response(response);
	return NULL;
}

static struct MHD_Response *with_usual_headers(struct MHD_Response *response, const char *content_type,
					       const struct headers *configured)
{
	FOR_EACH (header, configured->list)
		response = with_header(response, header->name, header->value);
	response = with_header(response, "Content-Type", content_type);
	response = with_header(response, "X-Content-Type-Options", "nosniff");
	return with_header(response, "Cache-Control", "no-store");
}

/* The response takes the bytes over, as a slow client may still be reading them in the next round. */
static struct MHD_Response *hand_over(struct buffer *body)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer_with_free_callback(body->size, body->data, free);

	if (response)
		*body = (struct buffer){ 0 };
	return response;
}

static struct MHD_Response *compress(struct renderer *renderer)
{
	const struct buffer *plain = &renderer->plain;
	CLEANUP(buffer_free) struct buffer packed = { 0 };

	if (!renderer->compressor)
		renderer->compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	if (!renderer->compressor ||
	    !buffer_reserve(&packed, libdeflate_gzip_compress_bound(renderer->compressor, plain->size)))
		return NULL;
	packed.size = libdeflate_gzip_compress(renderer->compressor, plain->data, plain->size, packed.data,
					       packed.capacity);
	return packed.size ? with_header(hand_over(&packed), "Content-Encoding", "gzip") : NULL;
}

struct MHD_Response *render(struct renderer *renderer, const struct snapshot *snapshot,
			    struct variant variant, const struct headers *headers, unsigned *status)
{
	struct buffer *plain = &renderer->plain;

	/* A buffer that was handed over starts again with room to spare, so that it need not grow. */
	buffer_clear(plain);
	buffer_reserve(plain, renderer->last_plain_size + renderer->last_plain_size / 8);
	*status = MHD_HTTP_OK;
	if (variant.asker)
		*status = variant.representation->answer(snapshot, variant.asker, plain);
	else
		variant.representation->write(snapshot, plain);
	if (plain->failed)
		return NULL;
	renderer->last_plain_size = plain->size;

	struct MHD_Response *response = variant.gzip ? compress(renderer) : hand_over(plain);

	response = with_usual_headers(response, variant.representation->content_type, headers);
	return with_header(response, "Content-Security-Policy", variant.representation->security_policy);
}

void renderer_free(struct renderer *renderer)
{
	buffer_free(&renderer->plain);
	libdeflate_free_compressor(renderer->compressor);
}

enum MHD_Result reply_text(struct MHD_Connection *connection, const struct headers *headers, unsigned status,
			   const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);

	response = with_usual_headers(response, "text/plain; charset=utf-8", headers);
	if (status == MHD_HTTP_UNAUTHORIZED)
		response = with_header(response, "WWW-Authenticate", "Basic realm=\"gpumem_exporter\"");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		response = with_header(response, "Allow", "GET, HEAD");
	if (!response)
		return MHD_NO;

	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

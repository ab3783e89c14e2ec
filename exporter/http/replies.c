#include "exporter/http/replies.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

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

/* Level 0 builds no code tables. It takes a third of the time of level 1 in other libraries, for a fifth more
 * bytes. */
static struct MHD_Response *compress(const struct buffer *plain)
{
	CLEANUP(buffer_free) struct buffer packed = { 0 };
	struct isal_zstream stream;

	/* What does not shrink is stored, with a few bytes for each 64 KiB. */
	if (!buffer_reserve(&packed, plain->size + plain->size / KIB + ISAL_DEF_MAX_HDR_SIZE))
		return NULL;
	isal_deflate_stateless_init(&stream);
	stream.gzip_flag = IGZIP_GZIP;
	stream.next_in = (uint8_t *)plain->data;
	stream.avail_in = plain->size;
	stream.next_out = (uint8_t *)packed.data;
	stream.avail_out = packed.capacity;
	if (isal_deflate_stateless(&stream) != COMP_OK)
		return NULL;
	packed.size = stream.total_out;
	return with_header(hand_over(&packed), "Content-Encoding", "gzip");
}

struct reply *render(struct renderer *renderer, const struct snapshot *snapshot, struct variant variant,
		     const struct headers *headers)
{
	struct buffer *plain = &renderer->plain;
	unsigned status = MHD_HTTP_OK;

	/* A buffer that was handed over starts again with room to spare, so that it need not grow. */
	buffer_clear(plain);
	buffer_reserve(plain, renderer->last_plain_size + renderer->last_plain_size / 8);
	if (variant.asker)
		status = variant.representation->answer(snapshot, variant.asker, plain);
	else
		variant.representation->write(snapshot, plain);
	if (plain->failed)
		return NULL;
	renderer->last_plain_size = plain->size;

	struct MHD_Response *response = variant.gzip ? compress(plain) : hand_over(plain);

	response = with_usual_headers(response, variant.representation->content_type, headers);
	response = with_header(response, "Content-Security-Policy", variant.representation->security_policy);

	struct reply *reply = response ? malloc(sizeof(*reply)) : NULL;

	if (reply)
		*reply = (struct reply){ response, status, .users = 1 };
	else if (response)
		MHD_destroy_response(response);
	return reply;
}

struct reply *reply_hold(struct reply *reply)
{
	if (reply)
		reply->users++;
	return reply;
}

void reply_release(struct reply **reply)
{
	if (*reply && --(*reply)->users == 0) {
		MHD_destroy_response((*reply)->response);
		free(*reply);
	}
	*reply = NULL;
}

void renderer_free(struct renderer *renderer)
{
	buffer_free(&renderer->plain);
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

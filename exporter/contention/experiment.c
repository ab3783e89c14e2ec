#include "exporter/contention/experiment.h"

#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "exporter/contention/request.h"
#include "exporter/contention/sampler.h"

#include <errno.h>

#define WARM_TOKENS 8
#define SECOND_TOKENS 1024 /* so that it seldom has to start again */
#define SILENCE_NS (3 * SECOND)
#define POLL_MS 100 /* how soon a signal that another thread took is noticed */

/* One thread drives both requests, so their tokens are timed alike. */
struct bench {
	const struct experiment *experiment;
	struct failure *failure;
	CURLM *multi;
	struct request first, second;
	bool sharing;
	struct arena scratch;
	struct gaps gaps; /* the second's, during this trial */
	int64_t heard_ns; /* when the second's latest token came; 0 if this answer has none yet */
};

static void add_gap(struct bench *bench, int64_t to_ns)
{
	if (bench->heard_ns && to_ns > bench->heard_ns)
		*PUSH(&bench->scratch, bench->gaps) = (struct gap){ bench->heard_ns, to_ns };
	bench->heard_ns = to_ns;
}

static int keep_second_going(struct bench *bench)
{
	int64_t tokens = bench->experiment->tokens;

	if (bench->second.stream.last_ns > bench->heard_ns)
		add_gap(bench, bench->second.stream.last_ns);
	if (bench->second.curl)
		return 0;
	bench->heard_ns = 0;
	return request_start(&bench->second, tokens > SECOND_TOKENS ? tokens : SECOND_TOKENS, bench->failure);
}

static int step(struct bench *bench)
{
	curl_multi_poll(bench->multi, NULL, 0, POLL_MS, NULL);
	if (*bench->experiment->interrupted)
		return refuse(bench->failure, "interrupted; the requests were cancelled");
	if (requests_advance(bench->multi, bench->failure) < 0 ||
	    request_check(&bench->first, bench->failure) < 0 ||
	    request_check(&bench->second, bench->failure) < 0)
		return -EINVAL;
	return bench->sharing ? keep_second_going(bench) : 0;
}

static int generate(struct bench *bench, struct request *request, int64_t tokens)
{
	int error = request_start(request, tokens, bench->failure);

	while (!error && request->curl)
		error = step(bench);
	return error;
}

static int time_first(struct bench *bench, struct trial *trial)
{
	const struct stream *stream = &bench->first.stream;

	if (generate(bench, &bench->first, bench->experiment->tokens) < 0)
		return -EINVAL;
	if (stream->last_ns == stream->first_ns)
		return request_refuse(&bench->first, bench->failure,
				      "its whole answer came at once, so there is no rate to time; "
				      "raise --tokens, or go around any proxy that buffers");

	/* A piece may hold several tokens, and only the server can tell. */
	int64_t tokens = exceeds(stream->tokens, known(stream->pieces)) && stream->tokens.value <= INT32_MAX
				 ? stream->tokens.value
				 : stream->pieces;
	double rate = (double)(tokens - 1) * SECOND / (double)(stream->last_ns - stream->first_ns);

	*trial = (struct trial){ .tokens = known(tokens),
				 .first_token_us = known((stream->first_ns - bench->first.sent_ns) / 1000),
				 .rate_milli = rate < RATE_MAX ? known((int64_t)(rate * 1000))
							       : unknown(REASON_IMPLAUSIBLE),
				 .server_rate_milli = stream->rate_milli };
	return 0;
}

/* Returns at a fresh token of the second's, so that it is surely generating. */
static int await_second(struct bench *bench)
{
	int64_t since_ns = now_ns();
	int error = keep_second_going(bench);

	while (!error && bench->second.stream.last_ns < since_ns) {
		int64_t sent_ns = bench->second.sent_ns;

		error = step(bench);
		/* Answers that come whole are never caught midway. The overlap will tell. */
		if (sent_ns > since_ns && bench->second.sent_ns != sent_ns)
			break;
	}
	return error;
}

static int time_shared(struct bench *bench, struct trial *trial)
{
	const struct stream *stream = &bench->first.stream;

	arena_reset(&bench->scratch);
	bench->gaps = (struct gaps){ 0 };
	if (await_second(bench) < 0 || time_first(bench, trial) < 0)
		return -EINVAL;

	struct gap decoding = { stream->first_ns, stream->last_ns };

	if (bench->heard_ns) /* its next token is still to come */
		add_gap(bench, now_ns());
	trial->overlap_percent = known(overlap_percent(decoding, &bench->gaps));
	return bench->scratch.failed ? refuse(bench->failure, "out of memory") : 0;
}

static int run_phase(struct bench *bench, struct arena *arena, struct phase *phase)
{
	const struct experiment *experiment = bench->experiment;
	struct sampler sampler = { experiment->scraper, arena, &phase->seen };

	for (int64_t i = 0; i < experiment->repeat; i++)
		PUSH(arena, phase->trials);

	int error = sampler_start(&sampler);

	if (error)
		return refuse(bench->failure, "cannot watch the GPUs: %s", strerror(-error));
	for (size_t i = 0; i < phase->trials.count && !error; i++) {
		experiment->tell(bench->sharing ? "timing it beside the second" : "timing the first alone",
				 (int64_t)i + 1, experiment->repeat);
		error = (bench->sharing ? time_shared : time_first)(bench, &phase->trials.at[i]);
	}
	sampler_stop(&sampler);
	return error;
}

static int run_phases(struct bench *bench, struct arena *arena, struct contention *result)
{
	/* The first is warmed last, so that it is loaded even where only one model fits. */
	struct request *const cold[] = { &bench->second, &bench->first };

	for (size_t i = 0; i < COUNT(cold); i++) {
		bench->experiment->tell("warming the models", (int64_t)i + 1, COUNT(cold));
		if (generate(bench, cold[i], WARM_TOKENS) < 0)
			return -EINVAL;
	}
	/* The phases do not alternate: a server may go on with a cancelled request, and spoil a lone trial.
	 */
	if (run_phase(bench, arena, &result->alone) < 0)
		return -EINVAL;
	bench->sharing = true;
	return run_phase(bench, arena, &result->shared);
}

/*
 * If its client leaves as a token is handed over, Ollama 0.24 never frees the slot, and the model answers
 * nobody again. So an answer that is still flowing is read to its end.
 */
static void let_finish(struct bench *bench, const struct request *request)
{
	const struct stream *stream = &request->stream;

	if (!request->curl || stream->dialect != DIALECT_OLLAMA)
		return;
	bench->experiment->tell("letting Ollama finish its answer", 1, 1);
	while (request->curl && now_ns() - (stream->last_ns ?: request->sent_ns) < SILENCE_NS)
		if (step(bench) < 0)
			return;
}

static struct party party_of(const struct contender *contender, struct arena *arena)
{
	return (struct party){ contender->server->name, contender->server->kind,
			       clean_name(arena, contender->model) };
}

int experiment_run(const struct experiment *experiment, struct arena *arena, struct contention *result,
		   struct failure *failure)
{
	CURLM *multi = requests_new();
	struct bench bench = { experiment,
			       failure,
			       multi,
			       { &experiment->first, multi, experiment->timeout_ns },
			       { &experiment->second, multi, experiment->timeout_ns } };
	int error = multi ? run_phases(&bench, arena, result) : refuse(failure, "cannot set up requests");

	bench.sharing = false;
	bench.failure = &(struct failure){ 0 }; /* the outcome is settled */
	let_finish(&bench, &bench.first);
	let_finish(&bench, &bench.second);
	request_close(&bench.first);
	request_close(&bench.second);
	curl_multi_cleanup(multi);
	arena_free(&bench.scratch);
	if (error)
		return error;
	result->first = party_of(&experiment->first, arena);
	result->second = party_of(&experiment->second, arena);
	contention_conclude(result);
	return arena->failed ? refuse(failure, "out of memory") : 0;
}

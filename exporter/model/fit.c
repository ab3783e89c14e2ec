/* The targets of a request, and the answer that they give together. */
#include "exporter/model/build.h"
#include "exporter/model/checks.h"
#include "exporter/model/nvidia.h"

const char *const backend_names[] = { "vulkan", "rocm", "cuda", "cpu", NULL };
const char *const verdict_names[] = { "fits", "unknown", "does_not_fit", NULL };

/* Unless a backend is asked for by name, only those that go with the driver are listed. */
static bool is_candidate(const struct device *device, enum backend backend, enum backend wanted)
{
	if (wanted != BACKEND_ANY)
		return backend == wanted;
	if (backend == BACKEND_ROCM)
		return is_amdgpu(device);
	return backend == BACKEND_VULKAN || is_nvidia(device);
}

static void add_advice(struct situation at, struct arena *arena, struct target *target)
{
	if (at.device && at.device->render_node && *at.device->render_node)
		target->render_node = arena_printf(arena, "/dev/dri/%s", at.device->render_node);
	add_notes(&at, arena, target);
	if (target->verdict == VERDICT_NO && !at.request->capacity)
		add_unloads(at, arena, target);
}

static enum verdict add_target(struct fit *fit, struct situation at, bool worded, struct arena *arena)
{
	struct target target = judge(&at, worded ? arena : NULL);

	target.backend = at.backend;
	if (at.device) {
		target.device = at.device->address;
		target.name = at.device->name;
	}
	if (worded)
		add_advice(at, arena, &target);
	*PUSH(arena, fit->targets) = target;
	return target.verdict;
}

static struct fit evaluate(const struct snapshot *snapshot, const struct fit_request *request, bool worded,
			   struct arena *arena)
{
	struct fit fit = { .version = known(FIT_VERSION),
			   .request = *request,
			   .verdict = all_listed(snapshot) ? VERDICT_NO : VERDICT_UNKNOWN };

	FOR_EACH (device, snapshot->devices) {
		if (request->device && !device_matches(device, request->device)) {
			/* One that could not be identified has no name to match. */
			if (is_unidentified(device) && fit.verdict == VERDICT_NO &&
			    !strchr(request->device, ':'))
				fit.verdict = VERDICT_UNKNOWN;
			continue;
		}
		for (enum backend backend = 0; backend < BACKEND_CPU; backend++) {
			enum verdict verdict =
				is_candidate(device, backend, request->backend)
					? add_target(&fit,
						     (struct situation){ snapshot, request, device, backend },
						     worded, arena)
					: VERDICT_NO;

			fit.verdict = verdict < fit.verdict ? verdict : fit.verdict;
		}
	}
	if (request->backend >= BACKEND_CPU) {
		enum verdict verdict = add_target(
			&fit, (struct situation){ snapshot, request, NULL, BACKEND_CPU }, worded, arena);

		fit.verdict = request->backend == BACKEND_CPU ? verdict : fit.verdict;
	}
	return fit;
}

struct fit fit_evaluate(const struct snapshot *snapshot, const struct fit_request *request,
			struct arena *arena)
{
	return evaluate(snapshot, request, true, arena);
}

struct target fit_best(const struct snapshot *snapshot, const struct fit_request *request,
		       struct arena *arena)
{
	struct fit fit = evaluate(snapshot, request, false, arena);
	struct target *best = NULL;

	FOR_EACH (target, fit.targets) {
		if (target->verdict != fit.verdict || (!target->device && request->backend != BACKEND_CPU))
			continue;
		if (!best || exceeds(target->margin, best->margin) ||
		    (is_known(target->margin) && !is_known(best->margin)))
			best = target;
	}
	if (!best)
		return (struct target){ .verdict = fit.verdict,
					.check = "backend",
					.detail = fit.verdict == VERDICT_NO
							  ? "no GPU was found"
							  : "the GPUs could not be listed" };

	struct situation at = { snapshot, request, best->device ? find_device(snapshot, best->device) : NULL,
				best->backend };

	best->detail = judge(&at, arena).detail;
	return *best;
}

/* What is worth knowing about a target and does not decide. */
#include "collectors/base/size.h"
#include "exporter/model/boot_line.h"
#include "exporter/model/build.h"
#include "exporter/model/checks.h"

#include <inttypes.h>

#define PAGE_BYTES 4096 /* amdgpu's APUs are all x86 */
#define NOTE(...) (*PUSH(arena, target->notes) = arena_printf(arena, __VA_ARGS__))

/* What does not go into the carve-out. */
static int64_t gtt_part(const struct situation *at)
{
	return reading_less(at->request->size, known(own_room(at).low)).value;
}

static void note_placement(const struct situation *at, struct arena *arena, struct target *target)
{
	const struct host *host = &at->snapshot->host;
	struct reading ttm = at->request->capacity ? host->ttm_limit : limit_headroom(at->device, LIMIT_TTM);
	int64_t gtt = gtt_part(at);

	if (at->device->kind != KIND_INTEGRATED)
		return;
	if (!gtt && at->request->size.value)
		NOTE("It fits in the carve-out, which takes no host RAM.");
	if (is_amdgpu(at->device) && exceeds(known(gtt), ttm))
		NOTE("It passes the TTM limit by %s, so the kernel will swap other GPU buffers out.",
		     size_format(arena, gtt - ttm.value));
	if (equal(at->device->driver ?: "", "xe") && exceeds(known(2 * gtt), host->memory_size))
		NOTE("Older kernels, such as 6.12, cap xe at half of RAM.");
}

static void note_heap(const struct situation *at, struct arena *arena, struct target *target)
{
	const struct heap *largest = NULL;
	struct reading size = at->request->size;

	FOR_EACH (heap, at->device->heaps)
		if (heap->local && is_known(heap->size) && (!largest || exceeds(heap->size, largest->size)))
			largest = heap;
	if (!largest)
		return;

	bool by_size = at->request->capacity || exceeds(size, largest->size);
	struct reading bound = by_size ? largest->size : largest->budget;

	if (exceeds(size, bound))
		NOTE("It is %s over the device-local heap's %s of %s, so the engine must use the host heap "
		     "too.",
		     size_format(arena, size.value - bound.value), by_size ? "size" : "budget",
		     size_format(arena, bound.value));
}

/* A newcomer is taken to open as many as the others have. */
static void note_queues(const struct device *device, struct arena *arena, struct target *target)
{
	if (!is_true(device->compute_processes) || !is_known(device->queues))
		return;

	int64_t others = device->compute_processes.value, open = device->queues.value;
	int64_t expected = open + (open + others - 1) / others;

	if (exceeds(known(expected), device->queue_slots))
		NOTE("With one more process, about %" PRId64 " compute queues would take turns on %" PRId64
		     " slots.",
		     expected, device->queue_slots.value);
}

/* Up to the next step of about an eighth of RAM, as long as that leaves the host one step. */
static int64_t round_limit(int64_t bytes, int64_t ram)
{
	int64_t step = GIB;

	while (8 * step < ram)
		step *= 2;
	for (;; step /= 2) {
		int64_t limit = (bytes + step - 1) / step * step;

		if (step == GIB || limit + step <= ram)
			return limit;
	}
}

/* Where a boot parameter is all that stands in the way. */
static void note_raise(const struct situation *at, struct arena *arena, struct target *target)
{
	const struct host *host = &at->snapshot->host;
	const struct device_region *gtt = find_region(at->device, REGION_GTT);
	const char *limit = target->limit ?: "";

	if ((!equal(limit, limit_names[LIMIT_GTT_SIZE]) && !equal(limit, limit_names[LIMIT_TTM])) ||
	    !is_known(gtt->used) || !is_known(host->memory_size) ||
	    at->request->size.value > host_room(at).low)
		return;

	int64_t wanted = round_limit(at->request->size.value + (at->request->capacity ? 0 : gtt->used.value),
				     host->memory_size.value);
	const char *line =
		boot_line(arena, at->snapshot, (struct boot_goal){ wanted, PAGE_BYTES, .only_raise = true });

	if (*line)
		NOTE("RAM would suffice. To allow %s, add %s to the kernel command line and reboot.",
		     size_format(arena, wanted), line);
}

void add_notes(const struct situation *at, struct arena *arena, struct target *target)
{
	if (!at->device || !is_known(at->request->size))
		return;
	if (target->verdict == VERDICT_NO) {
		note_raise(at, arena, target);
	} else if (at->backend == BACKEND_VULKAN) {
		if (target->verdict == VERDICT_FITS)
			note_placement(at, arena, target);
		note_heap(at, arena, target);
	} else if (!at->request->capacity) {
		note_queues(at->device, arena, target);
	}
}

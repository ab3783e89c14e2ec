/* Properties of the evaluator, on seeded random machines. */
#include "exporter/model/fit.h"
#include "exporter/model/model.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define ROUNDS 4000

static int64_t up_to(int64_t most)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	return nrand48(seed) % (most + 1);
}

static struct reading gib_up_to(struct reading most)
{
	return known(up_to(most.value / GIB) * GIB);
}

/* Whole GiB, so that exact fits and ties are common. */
static void add_card(struct registry *registry, int number, struct reading *unclaimed)
{
	struct card *card = PUSH(&scratch, registry->cards.list);
	bool intel = up_to(4) == 0;

	card->name = arena_printf(&scratch, "card%d", number);
	card->identity = (struct identity){ known(1), (enum device_kind)up_to(2), .on_pci = true };
	COPY(card->identity.address, arena_printf(&scratch, "0000:0%d:00.0", number));
	COPY(card->identity.render_node, arena_printf(&scratch, "renderD%d", 128 + number));
	COPY(card->identity.driver, intel ? "xe" : "amdgpu");
	if (intel)
		return;
	card->gtt_size = gib_up_to(known(40 * GIB));
	card->gtt_used = gib_up_to(reading_min(card->gtt_size, *unclaimed));
	*unclaimed = reading_less(*unclaimed, card->gtt_used);
	card->vram_size = gib_up_to(known(16 * GIB));
	card->vram_used = gib_up_to(card->vram_size);
	card->userptr_used = known(0);
	*PUSH(&scratch, registry->kfd_topology.nodes) = (struct kfd_node){
		.gpu_id = known(number + 1),
		.render_minor = known(128 + number),
		.pool_bytes = up_to(1) ? card->vram_size : registry->ttm_limit.bytes,
	};
	for (int pid = (int)up_to(2); pid > 0; pid--)
		*PUSH(&scratch, registry->kfd_processes.uses) = (struct kfd_use){ pid, number + 1, 1 };
}

static struct registry random_machine(void)
{
	struct reading unclaimed = known(32 * GIB);
	struct registry registry = {
		.cards.state = known(1),
		.kfd_topology.state = known(1),
		.kfd_processes.state = known(1),
		.meminfo.total = unclaimed,
		.ttm_limit.bytes = gib_up_to(known(40 * GIB)),
		.policy.max_sharers = up_to(1) ? known(up_to(3)) : INAPPLICABLE,
	};

	for (int number = (int)up_to(1); number >= 0; number--)
		add_card(&registry, number, &unclaimed);
	registry.meminfo.available = gib_up_to(unclaimed);
	registry.ttm_pool = gib_up_to(reading_less(unclaimed, registry.meminfo.available));
	registry.meminfo.cma_free = gib_up_to(known(2 * GIB));
	return registry;
}

static struct fit_request random_request(void)
{
	return (struct fit_request){ .size = gib_up_to(known(24 * GIB)),
				     .host_size = up_to(2) ? INAPPLICABLE : gib_up_to(known(4 * GIB)),
				     .capacity = up_to(3) == 0,
				     .backend = BACKEND_ANY };
}

/* The backends' own presence is not what is varied here. */
static struct fit answer(const struct registry *registry, const struct fit_request *request)
{
	struct snapshot snapshot;

	model_build(registry, &scratch, &snapshot);
	FOR_EACH (device, snapshot.devices)
		device->has_icd = known(1);
	snapshot.host.rocm_limit = reading_less(registry->meminfo.total, known(2 * GIB));
	return fit_evaluate(&snapshot, request, &scratch);
}

/* Counts how each target's verdict moved between two states of a machine. */
static void tally(void (*change)(struct registry *), int moves[][VERDICT_NO + 1])
{
	for (int round = 0; round < ROUNDS; round++) {
		struct registry registry = random_machine();
		struct fit_request request = random_request();
		struct fit before = answer(&registry, &request);

		change(&registry);

		struct fit after = answer(&registry, &request);

		ck_assert_uint_eq(before.targets.count, after.targets.count);
		for (size_t i = 0; i < before.targets.count; i++)
			moves[before.targets.at[i].verdict][after.targets.at[i].verdict]++;
		moves[before.verdict][after.verdict]++;
		arena_reset(&scratch);
	}
}

static void free_some(struct registry *registry)
{
	FOR_EACH (card, registry->cards.list) {
		struct reading freed = gib_up_to(card->gtt_used);

		if (!applies(card->gtt_used))
			continue;
		card->gtt_used.value -= freed.value;
		registry->meminfo.available.value += freed.value;
		card->vram_used = gib_up_to(card->vram_used);
	}
}

static void hide_some(struct registry *registry)
{
	struct card *card = registry->cards.list.at;
	struct reading unused = known(0);
	struct reading *readings[] = {
		&registry->meminfo.total,
		&registry->meminfo.available,
		&registry->meminfo.cma_free,
		&registry->ttm_pool,
		&registry->ttm_limit.bytes,
		&registry->kfd_processes.state,
		&card->gtt_size,
		&card->gtt_used,
		&card->vram_size,
		&card->vram_used,
		&card->userptr_used,
		registry->kfd_topology.nodes.count ? &registry->kfd_topology.nodes.at->pool_bytes : &unused,
	};

	for (int64_t left = 1 + up_to(2); left > 0; left--)
		*readings[up_to(COUNT(readings) - 1)] = unknown(REASON_DENIED);
}

START_TEST(more_free_memory_never_spoils_a_fit)
{
	int moves[VERDICT_NO + 1][VERDICT_NO + 1] = { 0 };

	tally(free_some, moves);
	ck_assert_int_eq(moves[VERDICT_FITS][VERDICT_NO] + moves[VERDICT_FITS][VERDICT_UNKNOWN], 0);
	ck_assert_int_gt(moves[VERDICT_NO][VERDICT_FITS], 100);
}

START_TEST(hiding_a_reading_changes_an_answer_only_to_unknown)
{
	int moves[VERDICT_NO + 1][VERDICT_NO + 1] = { 0 };

	tally(hide_some, moves);
	ck_assert_int_eq(moves[VERDICT_FITS][VERDICT_NO] + moves[VERDICT_NO][VERDICT_FITS], 0);
	ck_assert_int_eq(moves[VERDICT_UNKNOWN][VERDICT_NO] + moves[VERDICT_UNKNOWN][VERDICT_FITS], 0);
	ck_assert_int_gt(moves[VERDICT_FITS][VERDICT_UNKNOWN], 100);
	ck_assert_int_gt(moves[VERDICT_NO][VERDICT_UNKNOWN], 100);
}

void fit_tests(TCase *tests)
{
	tcase_add_test(tests, more_free_memory_never_spoils_a_fit);
	tcase_add_test(tests, hiding_a_reading_changes_an_answer_only_to_unknown);
}

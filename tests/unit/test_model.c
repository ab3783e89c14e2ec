#include "exporter/model/model.h"
#include "tests/unit/unit.h"

static struct registry apu_registry(void)
{
	struct registry registry = {
		.cards.state = known(1),
		.meminfo = { .total = known(64 * GIB), .free = known(GIB), .available = known(40 * GIB) },
		.ttm_limit.bytes = known(32 * GIB),
		.ttm_pool = known(0),
		.vulkan.state = unknown(REASON_DISABLED),
	};

	*PUSH(&scratch, registry.cards.list) = (struct card){
		.name = "card1",
		.identity = { known(1), KIND_INTEGRATED, .on_pci = true, .address = "0000:c5:00.0",
			      .driver = "amdgpu", .render_node = "renderD128" },
		.gtt_size = known(32 * GIB),
		.gtt_used = known(8 * GIB),
	};
	return registry;
}

static const struct device *first_device(const struct registry *registry)
{
	static struct snapshot snapshot;

	model_build(registry, &scratch, &snapshot);
	ck_assert_uint_ge(snapshot.devices.count, 1);
	return snapshot.devices.at;
}

static const struct {
	struct reading ttm_limit, available, headroom;
	enum limit binding;
} bindings[] = {
	{ IS(32 * GIB), IS(24 * GIB), IS(24 * GIB), LIMIT_GTT_SIZE },
	{ IS(30 * GIB), IS(22 * GIB), IS(22 * GIB), LIMIT_TTM },
	{ IS(30 * GIB), IS(GIB), IS(GIB), LIMIT_HOST_RAM },
	{ WHY(INAPPLICABLE), IS(40 * GIB), IS(24 * GIB), LIMIT_GTT_SIZE },
	{ WHY(DENIED), IS(40 * GIB), WHY(DENIED), LIMIT_NONE },
	{ WHY(DENIED), IS(0), IS(0), LIMIT_HOST_RAM },
	{ IS(32 * GIB), IS(65 * GIB), WHY(IMPLAUSIBLE), LIMIT_NONE },
};

START_TEST(the_least_limit_binds_and_a_tie_goes_to_the_first)
{
	struct registry registry = apu_registry();

	registry.ttm_limit.bytes = bindings[_i].ttm_limit;
	registry.meminfo.available = bindings[_i].available;

	const struct device *device = first_device(&registry);

	assert_reading(find_region(device, REGION_GTT)->headroom, bindings[_i].headroom);
	ck_assert_int_eq(device->binding, bindings[_i].binding);
}

START_TEST(a_card_that_cannot_be_identified_may_be_using_the_ttm_limit)
{
	struct registry registry = apu_registry();

	*PUSH(&scratch, registry.cards.list) = (struct card){ .name = "card2",
							      .parent = "0000:e3:00.0",
							      .identity.state = unknown(REASON_TIMEOUT) };

	const struct device *device = first_device(&registry);

	assert_reason(limit_headroom(device, LIMIT_TTM), TIMEOUT);
	assert_known(limit_headroom(device, LIMIT_GTT_SIZE), 24 * GIB);
	ck_assert_str_eq(device[1].address, "0000:e3:00.0");
	assert_reason(device[1].state, TIMEOUT);
}

void model_tests(TCase *tests)
{
	ADD_TABLE(tests, the_least_limit_binds_and_a_tie_goes_to_the_first, bindings);
	tcase_add_test(tests, a_card_that_cannot_be_identified_may_be_using_the_ttm_limit);
}

#include "collectors/vulkan_dump.h"
#include "tests/unit/unit.h"

#define MEMORY "VkPhysicalDeviceMemoryProperties:\n"
#define END "memoryTypes: count = 1\n"

static const char dump[] =
	"GPU id = 0 (llvmpipe)\n"
	"GPU0:\n\tdeviceType = PHYSICAL_DEVICE_TYPE_CPU\n" MEMORY "\tmemoryHeaps[0]:\n\t\tsize = 999\n" END
	"GPU1:\n\tdriverID = DRIVER_ID_MESA_RADV\n\trenderMinor = 129\n"
	"\tpciDomain = 0\n\tpciBus = 197\n\tpciDevice = 16\n\tpciFunction = 0\n" MEMORY
	"\tmemoryHeaps[0]:\n\t\tsize   = 1024 (0x00000400) (1.00 KiB)\n\t\tflags:\n\t\t\tNone\n"
	"\tmemoryHeaps[1]:\n\t\tsize   = 2048\n\t\tbudget = 512\n\t\t\tMEMORY_HEAP_DEVICE_LOCAL_BIT\n"
	"\tmemoryHeaps[2]:\n\t\tsize   = 10\n\t\tbudget = 11\n" END;

static struct vulkan_probe parse(const char *text, size_t length)
{
	struct vulkan_probe probe = { 0 };

	vulkan_dump_parse((char *)arena_copy(&scratch, text, length), length, &scratch, &probe);
	return probe;
}

START_TEST(hardware_heaps_are_kept_with_their_identity)
{
	struct vulkan_probe probe = parse(dump, strlen(dump));

	assert_known(probe.state, 1);
	ck_assert_uint_eq(probe.devices.count, 1);

	const struct vulkan_device *device = probe.devices.at;
	const struct vulkan_heap *heaps = device->heaps.at;

	ck_assert_str_eq(device->address, "0000:c5:10.0");
	ck_assert_str_eq(device->icd, "radv");
	assert_known(device->render_minor, 129);
	ck_assert_uint_eq(device->heaps.count, 3);
	ck_assert(!heaps[0].local && heaps[1].local);
	assert_known(heaps[0].size, 1024);
	assert_reason(heaps[0].budget, UNSUPPORTED);
	assert_known(heaps[1].budget, 512);
	assert_reason(heaps[2].budget, IMPLAUSIBLE);
}

START_TEST(a_cut_dump_never_gives_part_of_a_device)
{
	for (size_t length = 0; length <= strlen(dump) - strlen(END); length++)
		ck_assert_uint_eq(parse(dump, length).devices.count, 0);
	assert_reason(parse(dump, strlen(dump) - strlen(END)).state, MALFORMED);
	assert_reason(parse(dump, 0).state, MALFORMED);
}

void vulkan_dump_tests(TCase *tests)
{
	tcase_add_test(tests, hardware_heaps_are_kept_with_their_identity);
	tcase_add_test(tests, a_cut_dump_never_gives_part_of_a_device);
}

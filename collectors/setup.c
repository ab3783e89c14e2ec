/* How the machine is set up. It seldom changes, so a steady scrape reads none of it. */
#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/icds.h"
#include "collectors/identity.h"
#include "collectors/setup_boot.h"

#include <stdio.h>

#define VALID_NS (30 * SECOND)

/* Does not apply to a node that is not there: a container or a tree need not have it. */
static struct reading may_open(int error)
{
	if (!error || reason_from_errno(error) == REASON_DENIED)
		return known(!error);
	return reading_optional(unreadable(error));
}

static struct reading read_kernel(struct reader *files)
{
	const char *at = read_file(files, ROOT_PROC, "sys/kernel/osrelease").data;
	struct reading major = parse_leading(at, &at), minor = parse_leading(after(at, "."), &at);

	return reading_add(reading_times(major, 1000), minor);
}

/* As the kernel reads a boolean. The name alone, on its command line, is a yes. */
static bool is_yes(const char *value)
{
	return strchr("1yYtT", value[0]) || after(value, "on");
}

static bool rocm_unlimited(struct reader *files, const struct host_setup *setup)
{
	struct text text = read_file(files, ROOT_SYS, "module/amdgpu/parameters/no_system_mem_limit");

	if (text.size)
		return is_yes(text.data);
	FOR_EACH (parameter, setup->parameters)
		if (equal(parameter->module, "amdgpu") && equal(parameter->name, "no_system_mem_limit"))
			return is_yes(parameter->value);
	return false;
}

static void read_host(struct run *run, void *result)
{
	struct host_setup *setup = result;
	struct reader *files = run->files;

	setup->state = known(1);
	setup->as_service = run->options->as_service;
	setup->icds = icds_read(files, ROOT_FS, "");
	if (path_exists(files, ROOT_FS, ".dockerenv") || path_exists(files, ROOT_FS, "run/.containerenv"))
		setup->icds.searched = unknown(REASON_CONTAINERIZED);
	setup->may_open_kfd = may_open(path_access(files, ROOT_FS, "dev/kfd"));
	setup->kernel = read_kernel(files);
	setup->plain_ttm_limit = reading_times(
		read_count(files, ROOT_SYS, "module/ttm/parameters/pages_limit"), run->options->page_bytes);
	read_boot_parameters(run, setup);
	setup->rocm_unlimited = rocm_unlimited(files, setup);
}

/* The read would wake a card that sleeps, and it matters only on an APU that has an NPU. */
static struct reading read_auto_clocks(struct run *run)
{
	struct identity identity = { 0 };
	char device[96];

	if (!path_exists(run->files, ROOT_SYS, "class/accel"))
		return INAPPLICABLE;
	snprintf(device, sizeof(device), CARD_DEVICE, run->card);
	identity_parse_uevent(read_file(run->files, ROOT_SYS, "%s/uevent", device).data, &identity);
	if (!equal(identity.driver, "amdgpu"))
		return INAPPLICABLE;
	identity_read_kind(run, device, &identity);
	if (identity.kind != KIND_INTEGRATED ||
	    !after(read_file(run->files, ROOT_SYS, "%s/power/runtime_status", device).data, "active"))
		return INAPPLICABLE;

	struct text level = read_file(run->files, ROOT_SYS, "%s/power_dpm_force_performance_level", device);

	return level.error ? unreadable(level.error) : known(equal(trim(level.data), "auto"));
}

static void read_card(struct run *run, void *result)
{
	struct card_setup *setup = result;
	struct names nodes = read_folder(run->files, run->arena, ROOT_SYS, CARD_DEVICE "/drm", run->card);

	setup->state = known(1);
	FOR_EACH (node, nodes.list)
		if (numbered(*node, "renderD") >= 0)
			setup->may_open = may_open(path_access(run->files, ROOT_FS, "dev/dri/%s", *node));
	setup->auto_clocks = read_auto_clocks(run);
}

const struct collector setup_collector = {
	.name = "setup",
	.help = "boot parameters, Vulkan drivers and access to device nodes",
	.sources =
		(const struct source[]){
			{ read_host, FILLS_HOST(setup, 2), .valid_ns = VALID_NS },
			{ read_card, FILLS_CARD(setup, 1), .valid_ns = VALID_NS },
			{ 0 },
		},
};

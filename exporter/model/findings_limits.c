/* Whether an APU's ceilings agree with each other and with its RAM. */
#include "exporter/model/findings.h"

#include "exporter/model/boot_line.h"

#define OLD_GTT_FLOOR (3 * GIB)	 /* which old kernels give a small machine, whatever the TTM limit */
#define WORTH_RAISING (24 * GIB) /* of RAM */
#define STRANDED (4 * GIB)

int64_t advised_limit(const struct host *host)
{
	int64_t total = host->memory_size.value, step = MIB;

	/* MemTotal is a little short of the round figure that is installed. */
	while (step * 16 <= total)
		step *= 2;
	return (total + step - 1) / step * step / 4 * 3;
}

const char *limit_remedy(struct build *build, int64_t bytes)
{
	struct boot_goal goal = { bytes, build->registry->page_bytes ?: 4 * KIB };

	return WORDS("Put `%s` (%s) on the kernel's command line, and reboot.",
		     boot_line(build->arena, build->snapshot, goal), SIZE(bytes));
}

/* The kernel may cap the size at exactly MemTotal. */
static bool reaches_ram(const struct host *host, struct reading bytes)
{
	return is_known(bytes) && is_true(host->memory_size) && bytes.value >= host->memory_size.value;
}

void check_gtt_above_ttm_limit(struct build *build, const struct device *device)
{
	const struct host *host = &build->snapshot->host;
	struct reading size = find_region(device, REGION_GTT)->size, limit = host->ttm_limit;
	struct reading plain = build->registry->setup.plain_ttm_limit;

	if (!is_apu(device) || !exceeds(size, known(OLD_GTT_FLOOR)) ||
	    !exceeds(known(size.value - size.value / 100), limit))
		return;

	const char *idle = build->registry->ttm_limit.dkms && exceeds(plain, limit)
				   ? WORDS(" The ttm module's %s does nothing here, as amdgpu uses amdttm.",
					   SIZE(plain.value))
				   : "";

	report(build, (struct finding){
			      "gtt_above_ttm_limit", device->address, .level = FINDING_WARNING,
			      .evidence = WORDS("GTT is %s, but %s.pages_limit is %s. ROCm stops there, and "
						"Vulkan starts to swap.%s",
						SIZE(size.value), host->ttm_module, SIZE(limit.value), idle),
			      .remedy = limit_remedy(build, reaches_ram(host, size) ? advised_limit(host)
										    : size.value) });
}

void check_gtt_above_ram(struct build *build, const struct device *device)
{
	const struct host *host = &build->snapshot->host;
	struct reading size = find_region(device, REGION_GTT)->size;

	if (!is_apu(device) || !reaches_ram(host, size))
		return;

	const char *limits = reaches_ram(host, host->ttm_limit)
				     ? WORDS("The GTT size (%s) and the TTM limit (%s) protect",
					     SIZE(size.value), SIZE(host->ttm_limit.value))
				     : WORDS("The GTT size (%s) protects", SIZE(size.value));

	report(build,
	       (struct finding){
		       "gtt_above_ram", device->address, .level = FINDING_WARNING,
		       .evidence = WORDS("%s nothing: MemTotal is %s, so the host runs out of RAM first.",
					 limits, SIZE(host->memory_size.value)),
		       .remedy = limit_remedy(build, advised_limit(host)) });
}

void check_default_limit(struct build *build, const struct device *device)
{
	const struct host *host = &build->snapshot->host;
	struct reading size = find_region(device, REGION_GTT)->size;
	int64_t half = host->memory_size.value / 2, slack = half / 50;

	if (!is_apu(device) || !exceeds(host->memory_size, known(WORTH_RAISING)) ||
	    !exceeds(size, known(half - slack)) || exceeds(size, known(half + slack)))
		return;
	report(build,
	       (struct finding){
		       "gtt_half_of_ram", device->address, .level = FINDING_INFO,
		       .evidence = WORDS("GTT is %s of the host's %s: half, which is the kernel's default.",
					 SIZE(size.value), SIZE(host->memory_size.value)),
		       .remedy = WORDS("Needed only for larger models. %s",
				       limit_remedy(build, advised_limit(host))) });
}

void check_carveout(struct build *build, const struct device *device)
{
	const struct device_region *carveout = find_region(device, REGION_CARVEOUT);

	if (!exceeds(carveout->headroom, known(STRANDED)))
		return;
	report(build,
	       (struct finding){
		       "carveout_strands_ram", device->address, .level = FINDING_INFO,
		       .evidence = WORDS("%s of the %s carve-out is idle, and the host cannot use it.",
					 SIZE(carveout->headroom.value), SIZE(carveout->size.value)),
		       .remedy = "Unless your models need it, set the UMA frame buffer size to its minimum "
				 "in the firmware's "
				 "setup. Then run doctor again for a GTT limit that suits the larger RAM." });
}

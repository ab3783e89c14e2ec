/* Which Vulkan driver serves which kernel driver. */
#include "exporter/model/build.h"

struct reading icd_installed(const struct icds *icds, const struct device *device)
{
	static const struct {
		const char *driver;
		enum icd icd;
	} drivers[] = {
		{ "amdgpu", ICD_AMD },	     { "i915", ICD_INTEL },	 { "xe", ICD_INTEL },
		{ "nvidia", ICD_NVIDIA },    { "nouveau", ICD_NOUVEAU }, { "panfrost", ICD_PANFROST },
		{ "panthor", ICD_PANFROST }, { "msm", ICD_FREEDRENO },	 { "v3d", ICD_BROADCOM },
	};

	for (size_t i = 0; i < COUNT(drivers); i++) {
		if (!equal(drivers[i].driver, device->driver))
			continue;
		if (icds->found & drivers[i].icd)
			return known(1);
		return is_known(icds->searched) ? known(0) : icds->searched;
	}
	return unknown(REASON_UNSUPPORTED);
}

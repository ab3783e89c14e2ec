/* Only the manifests' names are looked at, so nothing that a container wrote is opened. */
#include "collectors/icds.h"

#include "collectors/base/text.h"

#include <errno.h>

/* The last is NixOS's. */
static const char *const folders[] = { "etc/xdg",	  "usr/local/etc", "etc",
				       "usr/local/share", "usr/share",	   "run/opengl-driver/share" };

/* Builds add the architecture or a word size to these. */
static const struct {
	const char *prefix;
	enum icd icd;
} manifests[] = {
	{ "radeon_icd", ICD_AMD },	    { "amd_icd", ICD_AMD },
	{ "amd_pro_icd", ICD_AMD },	    { "intel_icd", ICD_INTEL },
	{ "intel_hasvk_icd", ICD_INTEL },   { "nvidia_icd", ICD_NVIDIA },
	{ "nouveau_icd", ICD_NOUVEAU },	    { "panfrost_icd", ICD_PANFROST },
	{ "freedreno_icd", ICD_FREEDRENO }, { "broadcom_icd", ICD_BROADCOM },
};

/* The kernel would follow a container's link from our root, to any folder of the host that its owner likes.
 */
static bool passes_link(struct reader *files, enum root root, const char *path, size_t from)
{
	for (const char *end = path + from; *end;) {
		end = strchrnul(end + 1, '/');

		int error = read_link(files, root, "%.*s", (int)(end - path), path).error;

		if (error != EINVAL)
			return !error;
	}
	return false;
}

static struct names list_manifests(struct reader *files, struct arena *arena, enum root root, const char *top,
				   const char *folder)
{
	const char *path = arena_printf(arena, "%s%s/vulkan/icd.d", top, folder);

	if (!*top || arena->failed || !passes_link(files, root, path, strlen(top)))
		return read_folder(files, arena, root | FILE_FOREIGN, "%s", path);
	reader_note(files, root, (struct note){ NOTE_LIST, EOPNOTSUPP, path });
	return (struct names){ .error = EOPNOTSUPP };
}

struct icds icds_read(struct reader *files, enum root root, const char *top)
{
	CLEANUP(arena_free) struct arena arena = { 0 };
	struct icds icds = { .searched = known(1) };

	for (size_t i = 0; i < COUNT(folders); i++) {
		struct names names = list_manifests(files, &arena, root, top, folders[i]);

		if (names.error && reason_from_errno(names.error) != REASON_ABSENT)
			icds.searched = unreadable(names.error);
		FOR_EACH (name, names.list)
			for (size_t j = 0; j < COUNT(manifests); j++)
				if (after(*name, manifests[j].prefix) && ends_with(*name, ".json"))
					icds.found |= manifests[j].icd;
	}
	return icds;
}

/* What the memory and dmem controllers of cgroup v2 say of one workload. */
#include "collectors/base/source.h"
#include "collectors/base/text.h"

#define COUNTER (ROOT_SYS | FILE_KEEP)

/* What a running kernel does not change, and so is asked once. */
struct kernel_facts {
	bool stat_read, covers_gtt;
	bool true_root; /* the top folder has no limits, unlike the top of a cgroup namespace */
};

/* One line of dmem.current: drm/ADDRESS/REGION BYTES. */
struct region {
	const char *key; /* with its trailing space */
	struct reading used, limit;
};

/* The length of the parent's path, given that of the cgroup's. The root's is 0, and its parent's -1. */
static int parent_length(const char *path, int length)
{
	const char *slash = memrchr(path, '/', length);

	return slash ? (int)(slash - path) : -1;
}

/* `value` is what the file has for one resource, or NULL. A cgroup without the controller sets no limit. */
static struct reading parse_limit(struct text file, const char *value)
{
	if (file.error)
		return reading_optional(unreadable(file.error));
	if (!value || equal(value, "max") || after(value, "max\n"))
		return INAPPLICABLE;
	return parse_count(value, "");
}

static void read_limit(struct run *run, int length, struct kernel_facts *facts, struct charge *charge)
{
	charge->limit_length = length;
	for (; length >= (facts->true_root ? 1 : 0); length = parent_length(run->cgroup, length)) {
		struct text file =
			read_file(run->files, COUNTER, "fs/cgroup%.*s/memory.max", length, run->cgroup);

		struct reading limit = parse_limit(file, file.data);

		if (is_known(limit) && !exceeds(limit, charge->limit))
			charge->limit_length = length;
		charge->limit = reading_min(charge->limit, limit);
		if (length == 0)
			facts->true_root = reason_from_errno(file.error) == REASON_ABSENT;
	}
}

/* A device is limited only if each of its regions is. */
static void add_region(struct arena *arena, struct charge *charge, const struct region *region)
{
	struct dmem_use added = { .used = region->used, .limit = region->limit };

	COPY(added.address, after(region->key, "drm/"));
	added.address[strcspn(added.address, "/ ")] = '\0';
	FOR_EACH (use, charge->dmem) {
		if (!equal(use->address, added.address))
			continue;
		use->used = reading_add(use->used, added.used);
		use->limit = applies(use->limit) && applies(added.limit)
				     ? reading_add(use->limit, added.limit)
				     : INAPPLICABLE;
		return;
	}
	*PUSH(arena, charge->dmem) = added;
}

static void read_dmem(struct run *run, int length, const struct kernel_facts *facts, struct charge *charge)
{
	struct text current =
		read_file(run->files, COUNTER, "fs/cgroup%.*s/dmem.current", length, run->cgroup);
	LIST(struct region) regions = { 0 };

	charge->dmem_state = reading_optional(unreadable(current.error));
	for (char *rest = current.data; rest;) {
		const char *line = strsep(&rest, "\n"), *space = strchr(line, ' ');

		if (space && after(line, "drm/"))
			*PUSH(run->arena, regions) =
				(struct region){ arena_copy(run->arena, line, space + 1 - line),
						 parse_count(space, "") };
	}
	for (; regions.count && length >= (facts->true_root ? 1 : 0);
	     length = parent_length(run->cgroup, length)) {
		struct text file =
			read_file(run->files, COUNTER, "fs/cgroup%.*s/dmem.max", length, run->cgroup);

		FOR_EACH (region, regions)
			region->limit = reading_min(region->limit,
						    parse_limit(file, line_after(file.data, region->key)));
	}
	FOR_EACH (region, regions)
		add_region(run->arena, charge, region);
}

static void read_charge(struct run *run, void *result)
{
	struct charge *charge = result;
	struct kernel_facts *facts = run->state;
	int length = equal(run->cgroup, "/") ? 0 : (int)strlen(run->cgroup);

	if (!run->files->roots->kernel[ROOT_SYS])
		*facts = (struct kernel_facts){ 0 };
	charge->current =
		read_count(run->files, COUNTER, "fs/cgroup%.*s/memory.current", length, run->cgroup);
	read_limit(run, length, facts, charge);
	if (length == 0) /* the root has no charge, unless it is only the top of our namespace */
		charge->current = reading_optional(charge->current);
	if (!applies(charge->limit) && charge->current.reason == REASON_ABSENT)
		charge->limit = charge->current;
	if (!facts->stat_read && is_known(charge->current)) {
		/* No kernel up to 7.2 charges TTM's pages; the series that would adds gpu_* keys here. */
		struct text stat =
			read_file(run->files, ROOT_SYS, "fs/cgroup%.*s/memory.stat", length, run->cgroup);

		facts->stat_read = !stat.error;
		facts->covers_gtt = line_after(stat.data, "gpu_") || line_after(stat.data, "gpu ");
	}
	charge->covers_gtt = facts->covers_gtt;
	read_dmem(run, length, facts, charge);
}

const struct collector cgroup_collector = {
	.name = "cgroup",
	.help = "each workload's memory charge and limits",
	.sources =
		(const struct source[]){
			{ read_charge, FILLS_CGROUP(charge, 2), .state_size = sizeof(struct kernel_facts) },
			{ 0 },
		},
};

/* The steps of model_build(), in the order in which they run. Each may use what the earlier ones made. */
#pragma once

#include "collectors/base/text.h"
#include "exporter/model/snapshot.h"

/* What a device was made from. */
struct origin {
	const struct card *card; /* all empty for a GPU that has no card */
	const struct identity *identity;
	const struct kfd_node *node; /* NULL if KFD does not list it */
	const char *address;
	int render_minor; /* -1 if it has no render node */
};

struct build {
	const struct registry *registry;
	struct arena *arena;
	struct snapshot *snapshot;
	LIST(struct origin) origins; /* one for each device, in the same order */
};

void build_devices(struct build *build);
void build_host(struct build *build);
void build_headroom(struct build *build);
void build_heaps(struct build *build);
void build_queues(struct build *build);
void build_servers(struct build *build);

static inline const struct origin *origin_of(const struct build *build, const struct device *device)
{
	return &build->origins.at[device - build->snapshot->devices.at];
}

/* A partition of an Instinct GPU counts too. */
static inline bool is_amdgpu(const struct device *device)
{
	return after(device->driver, "amdgpu");
}

/* One of amdgpu's counters, which the collector cannot know to be due. */
static inline struct reading required(struct reading reading)
{
	return applies(reading) ? reading : unknown(REASON_ABSENT);
}

/* How much a backend can take on a device: section "Room" of docs/fit.md. */
#pragma once

#include "exporter/model/fit.h"

/* An amount that is known only to lie between two bounds, so that an unknown need not spoil an answer. */
struct range {
	int64_t low, high;
	enum reason reason; /* why they differ */
	const char *limit;  /* what sets `high` */
};

/* What unloading some models would give back. */
struct change {
	int64_t own, gtt; /* on the device: in its carve-out or VRAM, and in GTT */
	int64_t host, tenant, processes;
};

struct situation {
	const struct snapshot *snapshot;
	const struct fit_request *request;
	const struct device *device; /* NULL for the CPU */
	enum backend backend;
	struct change freed;
};

/* An unknown may be anything. One that does not apply is `otherwise`. */
struct range range_of(struct reading reading, int64_t otherwise, const char *limit);
struct range range_add(struct range a, struct range b);
struct range range_less(struct range a, struct range b); /* stops at zero */

struct range cpu_room(const struct situation *at);
struct range gpu_room(const struct situation *at);

/* What the GPU could have of host RAM if no limit of the driver's stood in the way. */
struct range host_room(const struct situation *at);

/* The carve-out's or VRAM's part. */
struct range own_room(const struct situation *at);

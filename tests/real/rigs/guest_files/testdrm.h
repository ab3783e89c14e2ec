/* The one private ioctl of the test driver. Render nodes refuse the dumb-buffer ones. */
#pragma once

#include <linux/ioctl.h>
#include <linux/types.h>

struct testdrm_create {
	__u32 pages;
	__u32 handle; /* out */
	__u64 offset; /* out: where to map it */
};

#define DRM_TESTDRM_CREATE 0
#define DRM_IOCTL_TESTDRM_CREATE _IOWR('d', 0x40 + DRM_TESTDRM_CREATE, struct testdrm_create)

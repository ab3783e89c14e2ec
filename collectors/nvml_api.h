/* The part of NVML's binary interface that we use. tests/real/test_nvml_header.py holds it to nvml.h. */
#pragma once

#define NV_LIBRARY "libnvidia-ml.so.1"
#define NV_NOT_AVAILABLE (~0ULL)
#define NV_MEMORY_VERSION ((unsigned)sizeof(struct nv_memory_v2) | 2U << 24)

enum {
	NV_SUCCESS = 0,
	NV_NOT_SUPPORTED = 3,
	NV_NO_PERMISSION = 4,
	NV_NOT_FOUND = 6,
	NV_INSUFFICIENT_SIZE = 7,
	NV_DRIVER_NOT_LOADED = 9,
	NV_TIMEOUT = 10,
	NV_LIBRARY_NOT_FOUND = 12,
	NV_FUNCTION_NOT_FOUND = 13,
	NV_GPU_IS_LOST = 15,
	NV_RESET_REQUIRED = 16,
	NV_OPERATING_SYSTEM = 17,
	NV_LIB_RM_VERSION_MISMATCH = 18,
	NV_MEMORY = 20,
	NV_ARGUMENT_VERSION_MISMATCH = 25,
	NV_GPU_NOT_FOUND = 28,
};

struct nv_device;

struct nv_memory_v1 {
	unsigned long long total, free, used;
};

struct nv_memory_v2 {
	unsigned version;
	unsigned long long total, reserved, free, used;
};

struct nv_process_v1 {
	unsigned pid;
	unsigned long long bytes;
};

/* Of the _v2 and the _v3 calls. */
struct nv_process_v2 {
	unsigned pid;
	unsigned long long bytes;
	unsigned gpu_instance, compute_instance;
};

typedef unsigned nv_call(void);
typedef unsigned nv_find(const char *address, struct nv_device **device);
typedef unsigned nv_get_memory_v1(struct nv_device *device, struct nv_memory_v1 *memory);
typedef unsigned nv_get_memory_v2(struct nv_device *device, struct nv_memory_v2 *memory);
typedef unsigned nv_list_v1(struct nv_device *device, unsigned *count, struct nv_process_v1 *processes);
typedef unsigned nv_list_v2(struct nv_device *device, unsigned *count, struct nv_process_v2 *processes);

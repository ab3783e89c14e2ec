/*
 * Stands in for libnvidia-ml.so.1. Each call reads the file $NVML_SCRIPT, whose lines are
 *
 *   init|find|memory|compute|graphics STATUS     what that call fails with
 *   hang                                         memory calls wait while this is there
 *   late N                                       a list's first answer lacks N processes
 *   gpu BUS_ID TOTAL RESERVED USED
 *   C|G BUS_ID PID BYTES INSTANCE                a compute or a graphics process
 *
 * Calls that start and stop it, and that open a GPU, are appended to $NVML_LOG. LEVEL is the version of the
 * process lists that it has; level 1 also lacks nvmlDeviceGetMemoryInfo_v2.
 */
#include "collectors/nvml_api.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef LEVEL
#define LEVEL 3
#endif
#define UNINITIALIZED 1

struct nv_device {
	char bus_id[32];
};

struct line {
	unsigned long long numbers[3];
};

static struct nv_device opened;
static struct line lines[4096];
static int starts;

/* Fills `lines` from those that start with the key and the GPU, and returns how many. */
static unsigned look_up(const char *key, const struct nv_device *device)
{
	FILE *script = fopen(getenv("NVML_SCRIPT") ?: "", "r");
	char start[64], text[256];
	unsigned count = 0;

	if (!script)
		abort();
	snprintf(start, sizeof(start), "%s %s", key, device ? device->bus_id : "");
	while (count < sizeof(lines) / sizeof(*lines) && fgets(text, sizeof(text), script)) {
		char *at = text + strlen(start);

		if (strncmp(text, start, strlen(start)) != 0)
			continue;
		for (int i = 0; i < 3; i++)
			lines[count].numbers[i] = strtoull(at, &at, 10);
		count++;
	}
	fclose(script);
	return count;
}

static unsigned setting(const char *key)
{
	return look_up(key, NULL) ? (unsigned)lines->numbers[0] : 0;
}

static unsigned status_of(const char *call)
{
	return starts ? setting(call) : UNINITIALIZED;
}

static void log_call(const char *what)
{
	FILE *log = fopen(getenv("NVML_LOG") ?: "", "a");

	if (!log)
		abort();
	fprintf(log, "%s\n", what);
	fclose(log);
}

unsigned nvmlInit_v2(void)
{
	unsigned status = setting("init");

	log_call("init");
	starts += status == NV_SUCCESS;
	return status;
}

unsigned nvmlShutdown(void)
{
	log_call("shutdown");
	starts--;
	return NV_SUCCESS;
}

unsigned nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, struct nv_device **device)
{
	log_call(bus_id);
	snprintf(opened.bus_id, sizeof(opened.bus_id), "%s", bus_id);
	*device = &opened;
	return status_of("find") ?: look_up("gpu", &opened) ? NV_SUCCESS : NV_NOT_FOUND;
}

static unsigned get_memory(const struct nv_device *device, struct nv_memory_v2 *memory)
{
	while (setting("hang"))
		usleep(10000);
	look_up("gpu", device);
	memory->total = lines->numbers[0];
	memory->reserved = lines->numbers[1];
	memory->used = lines->numbers[2];
	memory->free = memory->total - memory->reserved - memory->used;
	return status_of("memory");
}

unsigned nvmlDeviceGetMemoryInfo(struct nv_device *device, struct nv_memory_v1 *memory)
{
	struct nv_memory_v2 all;
	unsigned status = get_memory(device, &all);

	*memory = (struct nv_memory_v1){ all.total, all.free, all.used + all.reserved };
	return status;
}

#if LEVEL == 1
#define PROCESS struct nv_process_v1
#define VERSIONED(name) name
#else
#define PROCESS struct nv_process_v2
#if LEVEL == 2
#define VERSIONED(name) name##_v2
#else
#define VERSIONED(name) name##_v3
#endif

unsigned nvmlDeviceGetMemoryInfo_v2(struct nv_device *device, struct nv_memory_v2 *memory)
{
	return memory->version == NV_MEMORY_VERSION ? get_memory(device, memory)
						    : NV_ARGUMENT_VERSION_MISMATCH;
}
#endif

static unsigned list(const char *call, const char *key, const struct nv_device *device, unsigned *count,
		     PROCESS *processes)
{
	static bool asked;
	unsigned status = status_of(call), room = *count, late = asked ? 0 : setting("late");

	if (status != NV_SUCCESS)
		return status;
	asked = true;
	*count = look_up(key, device) - late;
	if (*count > room)
		return NV_INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < *count; i++) {
		processes[i] = (PROCESS){ (unsigned)lines[i].numbers[0], lines[i].numbers[1] };
#if LEVEL > 1
		processes[i].gpu_instance = (unsigned)lines[i].numbers[2];
#endif
	}
	return NV_SUCCESS;
}

unsigned VERSIONED(nvmlDeviceGetComputeRunningProcesses)(struct nv_device *device, unsigned *count,
							 PROCESS *processes)
{
	return list("compute", "C", device, count, processes);
}

unsigned VERSIONED(nvmlDeviceGetGraphicsRunningProcesses)(struct nv_device *device, unsigned *count,
							  PROCESS *processes)
{
	return list("graphics", "G", device, count, processes);
}

#include "collectors/nvml_library.h"

#include "collectors/nvml_api.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define PROCESSES_MAX 16384 /* in one list */
#define SPARE_PROCESSES 64
#define LIST_TRIES 5

struct entry {
	struct nv_process_v2 process;
	bool computes;
};

struct entries {
	struct entry *at;
	size_t count;
};

static enum reason reason_of(unsigned status)
{
	switch (status) {
	case NV_SUCCESS:
		return REASON_NONE;
	case NV_NOT_SUPPORTED:
	case NV_FUNCTION_NOT_FOUND:
		return REASON_UNSUPPORTED;
	case NV_NO_PERMISSION:
	case NV_OPERATING_SYSTEM:
		return REASON_DENIED;
	case NV_NOT_FOUND:
	case NV_GPU_NOT_FOUND:
		return REASON_NO_DEVICE;
	case NV_DRIVER_NOT_LOADED:
	case NV_LIB_RM_VERSION_MISMATCH:
		return REASON_NO_DRIVER;
	case NV_LIBRARY_NOT_FOUND:
		return REASON_ABSENT;
	case NV_TIMEOUT:
		return REASON_TIMEOUT;
	case NV_GPU_IS_LOST:
	case NV_RESET_REQUIRED:
		return REASON_UNREACHABLE;
	case NV_INSUFFICIENT_SIZE:
	case NV_MEMORY:
		return REASON_INCOMPLETE;
	default:
		return REASON_BAD_RESPONSE;
	}
}

/* Calls a function by its name and type. An older library may lack it. */
#define CALL(library, type, name, ...)                                                                       \
	({                                                                                                   \
		type *function_ = dlsym((library)->handle, (name));                                          \
		function_ ? function_(__VA_ARGS__) : (unsigned)NV_FUNCTION_NOT_FOUND;                        \
	})

enum reason nvml_start(struct nvml_library *library)
{
	if (library->started)
		return REASON_NONE;
	library->handle = library->handle ?: dlopen(NV_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	if (!library->handle)
		return REASON_ABSENT;

	enum reason reason = reason_of(CALL(library, nv_call, "nvmlInit_v2"));

	library->started = reason == REASON_NONE;
	/* After an upgrade of the driver, only the new file will do. */
	if (!library->started) {
		dlclose(library->handle);
		library->handle = NULL;
	}
	return reason;
}

void nvml_stop(struct nvml_library *library)
{
	if (library->started)
		CALL(library, nv_call, "nvmlShutdown");
	library->started = false;
}

static struct reading bytes_of(unsigned status, unsigned long long bytes)
{
	if (status != NV_SUCCESS)
		return unknown(reason_of(status));
	if (bytes == NV_NOT_AVAILABLE)
		return unknown(REASON_UNSUPPORTED);
	return bytes > READING_MAX ? unknown(REASON_IMPLAUSIBLE) : known((int64_t)bytes);
}

/* The first version counts what the driver reserves as used, which nvidia-smi does not. */
static void ask_memory(const struct nvml_library *library, struct nv_device *device, struct nvml_gpu *gpu)
{
	struct nv_memory_v2 memory = { .version = NV_MEMORY_VERSION };
	unsigned status = CALL(library, nv_get_memory_v2, "nvmlDeviceGetMemoryInfo_v2", device, &memory);

	if (status == NV_FUNCTION_NOT_FOUND || status == NV_ARGUMENT_VERSION_MISMATCH) {
		struct nv_memory_v1 old = { 0 };

		status = CALL(library, nv_get_memory_v1, "nvmlDeviceGetMemoryInfo", device, &old);
		memory = (struct nv_memory_v2){ .total = old.total, .free = old.free, .used = old.used };
	}
	if (status == NV_SUCCESS && !memory.total) /* it has no memory of its own */
		status = NV_NOT_SUPPORTED;
	gpu->size = bytes_of(status, memory.total);
	gpu->used = reading_at_most(bytes_of(status, memory.used), gpu->size);
	gpu->free = reading_at_most(bytes_of(status, memory.free), gpu->size);
}

/* _v2 tells as much as _v3, whose entries were longer in the first drivers of the 535 series. */
static unsigned list_once(const struct nvml_library *library, struct nv_device *device, struct arena *scratch,
			  const char *name, unsigned *count, struct nv_process_v2 *processes)
{
	unsigned room = *count;
	unsigned status =
		CALL(library, nv_list_v2, arena_printf(scratch, "%s_v2", name), device, count, processes);

	if (status == NV_FUNCTION_NOT_FOUND)
		status = CALL(library, nv_list_v2, arena_printf(scratch, "%s_v3", name), device, count,
			      processes);
	if (status != NV_FUNCTION_NOT_FOUND)
		return status;

	struct nv_process_v1 *old = arena_alloc(scratch, room * sizeof(*old));

	status = old ? CALL(library, nv_list_v1, name, device, count, old) : NV_MEMORY;
	for (unsigned i = 0; old && status == NV_SUCCESS && i < *count && i < room; i++)
		processes[i] = (struct nv_process_v2){ old[i].pid, old[i].bytes };
	return status;
}

/* More may start between the call that tells their number and the next. */
static enum reason list_processes(const struct nvml_library *library, struct nv_device *device,
				  struct arena *scratch, bool computes, struct entries *entries)
{
	const char *name =
		computes ? "nvmlDeviceGetComputeRunningProcesses" : "nvmlDeviceGetGraphicsRunningProcesses";
	unsigned count = 0;

	for (int tries = 0; tries < LIST_TRIES && count <= PROCESSES_MAX; tries++) {
		unsigned room = count = 2 * count + SPARE_PROCESSES;
		struct nv_process_v2 *processes = arena_alloc(scratch, room * sizeof(*processes));

		if (!processes)
			break;

		unsigned status = list_once(library, device, scratch, name, &count, processes);

		if (status == NV_INSUFFICIENT_SIZE || (status == NV_SUCCESS && count > room))
			continue;
		if (status == NV_SUCCESS && count > PROCESSES_MAX)
			break;
		for (unsigned i = 0; status == NV_SUCCESS && i < count; i++)
			*PUSH(scratch, *entries) = (struct entry){ processes[i], computes };
		return scratch->failed ? REASON_INCOMPLETE : reason_of(status);
	}
	return REASON_INCOMPLETE;
}

static int by_instance(const struct entry *a, const struct entry *b)
{
	return ORDER(a->process.pid, b->process.pid)
		       ?: ORDER(a->process.gpu_instance, b->process.gpu_instance);
}

static int by_instance_then_size(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return by_instance(a, b) ?: ORDER(b->process.bytes, a->process.bytes);
}

/* Each list has all of a process's memory, so the two are not added. Its parts on MIG instances are. */
static void ask_processes(const struct nvml_library *library, struct nv_device *device, struct arena *arena,
			  struct nvml_gpu *gpu)
{
	CLEANUP(arena_free) struct arena scratch = { 0 };
	struct entries entries = { 0 };
	struct nvml_use *use = NULL;
	bool counted = false;

	gpu->computing = unknown(list_processes(library, device, &scratch, true, &entries));
	gpu->listed = unknown(list_processes(library, device, &scratch, false, &entries));
	if (is_unknown(gpu->computing))
		gpu->listed = gpu->computing;
	SORT(entries, by_instance_then_size);
	FOR_EACH (entry, entries) {
		if (!use || entry[-1].process.pid != entry->process.pid) {
			use = PUSH(arena, gpu->uses);
			use->pid = entry->process.pid <= INT_MAX ? (int)entry->process.pid : 0;
			counted = false;
		}
		if (entry == entries.at || by_instance(entry - 1, entry))
			use->bytes = reading_add(use->bytes, bytes_of(NV_SUCCESS, entry->process.bytes));
		gpu->computing.value += entry->computes && !counted;
		counted |= entry->computes;
	}
}

struct nvml_gpu nvml_ask(const struct nvml_library *library, struct arena *arena, const char *address)
{
	struct nv_device *device = NULL;
	struct nvml_gpu gpu = { 0 };
	size_t domain = strcspn(address, ":");
	char bus_id[ADDRESS_BYTES + 8];

	/* As NVML prints it: in upper case, with a domain of eight digits. */
	snprintf(bus_id, sizeof(bus_id), "%.*s%s", domain < 8 ? 8 - (int)domain : 0, "00000000", address);
	for (char *at = bus_id; *at; at++)
		*at = (char)toupper((unsigned char)*at);

	unsigned status = CALL(library, nv_find, "nvmlDeviceGetHandleByPciBusId_v2", bus_id, &device);

	if (status != NV_SUCCESS)
		return nvml_gpu_unknown(reason_of(status));
	ask_memory(library, device, &gpu);
	ask_processes(library, device, arena, &gpu);
	return gpu;
}

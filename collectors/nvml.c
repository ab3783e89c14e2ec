/* VRAM and holders of NVIDIA GPUs: which of them to ask, and when to let go of them. */
#include "collectors/base/clock.h"
#include "collectors/base/text.h"
#include "collectors/nvidia_nodes.h"
#include "collectors/nvml_library.h"
#include "collectors/nvml_saved.h"

#define START_TIME (10 * SECOND) /* without the persistence daemon, the driver sets each GPU up afresh */

static enum reason first_fault(const struct nvml_gpu *gpu)
{
	const struct reading figures[] = { gpu->size, gpu->used, gpu->free, gpu->listed };

	for (size_t i = 0; i < COUNT(figures); i++)
		if (is_unknown(figures[i]))
			return figures[i].reason;
	return REASON_NONE;
}

/* An open library may keep an idle card awake, and sees no GPU that has come back since it started. */
static bool must_let_go(struct run *run, const struct nvml_gpu *gpu)
{
	enum reason fault = first_fault(gpu);

	if (fault != REASON_NONE && fault != REASON_UNSUPPORTED)
		return true;
	return !is_true(gpu->computing) &&
	       after(read_file(run->files, ROOT_SYS, "bus/pci/devices/%s/power/control", gpu->address).data,
		     "auto");
}

static void ask_gpus(struct run *run, struct nvml_library *library, struct nvml_gpus *gpus)
{
	struct names addresses = read_folder(run->files, run->arena, ROOT_SYS, "bus/pci/devices");
	enum reason start = REASON_NONE;
	bool let_go = false;

	FOR_EACH (address, addresses.list) {
		struct text uevent = read_file(run->files, ROOT_SYS, "bus/pci/devices/%s/uevent", *address);

		if (!line_after(uevent.data, "DRIVER=nvidia\n") || gpus->list.count == NVIDIA_GPUS_MAX)
			continue;

		struct nvml_gpu gpu = nvml_gpu_unknown(REASON_SUSPENDED);

		if (!pci_sleeps(run, *address)) {
			start = start == REASON_NONE ? nvml_start(library) : start;
			gpu = start == REASON_NONE ? nvml_ask(library, run->arena, *address)
						   : nvml_gpu_unknown(start);
		}
		COPY(gpu.address, *address);
		let_go = let_go || must_let_go(run, &gpu);
		*PUSH(run->arena, gpus->list) = gpu;
	}
	if (let_go || !gpus->list.count)
		nvml_stop(library);
	gpus->state = gpus->list.count ? known(1) : unknown(REASON_NO_DEVICE);
}

static void read_gpus(struct run *run, void *result)
{
	const struct roots *roots = &run->options->roots;
	struct nvml_gpus *gpus = result;
	size_t silent = 0;

	if (roots->path[ROOT_REPLIES])
		nvml_replay(run, gpus);
	else
		ask_gpus(run, run->state, gpus);
	if (roots->recording)
		nvml_save(run, gpus);
	FOR_EACH (gpu, gpus->list) {
		enum reason fault = first_fault(gpu);

		if (fault == REASON_NONE || fault == REASON_SUSPENDED)
			continue;
		silent += !is_known(gpu->size) && !is_known(gpu->computing);
		if (!applies(gpus->fault))
			gpus->fault = unknown(fault);
	}
	if (silent && silent == gpus->list.count)
		gpus->state = gpus->fault;
}

/* There is no `release`: a call to stop the library may hang, and our exit closes what it holds. */
const struct collector nvml_collector = {
	.name = "nvml",
	.help = "VRAM and holders of NVIDIA GPUs; opens them",
	.opt_in = true,
	.sources =
		(const struct source[]){
			{ read_gpus, FILLS_HOST(nvml.gpus, 2), .state_size = sizeof(struct nvml_library),
			  .patience_ns = START_TIME, .waits = true },
			{ 0 },
		},
};

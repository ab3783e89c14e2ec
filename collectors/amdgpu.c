/* amdgpu's memory counters. No other driver has these files, and reading them wakes nothing. */
#include "collectors/base/source.h"

static void read_counter(struct run *run, void *result)
{
	*(struct reading *)result = reading_optional(read_count(
		run->files, ROOT_SYS | FILE_KEEP, CARD_DEVICE "/%s", run->card, run->source->file));
}

const struct collector amdgpu_collector = {
	.name = "amdgpu",
	.help = "GTT, carve-out and VRAM counters of AMD GPUs",
	.sources =
		(const struct source[]){
			{ read_counter, FILLS_CARD(gtt_size, 1), .file = "mem_info_gtt_total" },
			{ read_counter, FILLS_CARD(gtt_used, 1), .file = "mem_info_gtt_used" },
			{ read_counter, FILLS_CARD(vram_size, 1), .file = "mem_info_vram_total" },
			{ read_counter, FILLS_CARD(vram_used, 1), .file = "mem_info_vram_used" },
			{ read_counter, FILLS_CARD(visible_size, 1), .file = "mem_info_vis_vram_total" },
			{ read_counter, FILLS_CARD(visible_used, 1), .file = "mem_info_vis_vram_used" },
			{ read_counter, FILLS_CARD(userptr_used, 1), .file = "mem_info_preempt_used" },
			{ 0 },
		},
};

#include "collectors/nvml_saved.h"

#include "collectors/base/text.h"

#include <limits.h>

#define SAVED_NVML "nvml.txt"

static void add_readings(struct buffer *out, const struct reading *readings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_known(readings[i]))
			buffer_printf(out, " %lld", (long long)readings[i].value);
		else
			buffer_printf(out, " %s", reason_names[readings[i].reason]);
	buffer_puts(out, "\n");
}

void nvml_save(struct run *run, const struct nvml_gpus *gpus)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };

	buffer_puts(&out, "state");
	add_readings(&out, &gpus->state, 1);
	FOR_EACH (gpu, gpus->list) {
		const struct reading figures[] = { gpu->size, gpu->used, gpu->free, gpu->computing,
						   gpu->listed };

		buffer_printf(&out, "gpu %s", gpu->address);
		add_readings(&out, figures, COUNT(figures));
		FOR_EACH (use, gpu->uses) {
			buffer_printf(&out, "process %d", use->pid);
			add_readings(&out, &use->bytes, 1);
		}
	}
	run->files->notes.arena.failed |= out.failed;
	reader_note(run->files, ROOT_FS,
		    (struct note){ NOTE_READ, 0, SAVED_NVML, buffer_text(&out), out.size });
}

static const char *next_word(char **line)
{
	return strsep(line, " ") ?: "";
}

static struct reading next_reading(char **line)
{
	const char *word = next_word(line);
	int reason = name_index(reason_names, word);

	return reason > REASON_NONE ? unknown(reason) : parse_count(word, "");
}

static bool parse_line(struct arena *arena, char *line, struct nvml_gpus *gpus)
{
	const char *kind = next_word(&line);

	if (equal(kind, "state")) {
		gpus->state = next_reading(&line);
	} else if (equal(kind, "gpu") && gpus->list.count < NVIDIA_GPUS_MAX) {
		struct nvml_gpu *gpu = PUSH(arena, gpus->list);

		COPY(gpu->address, next_word(&line));
		gpu->size = next_reading(&line);
		gpu->used = next_reading(&line);
		gpu->free = next_reading(&line);
		gpu->computing = next_reading(&line);
		gpu->listed = next_reading(&line);
	} else if (equal(kind, "process") && gpus->list.count) {
		struct reading pid = next_reading(&line), bytes = next_reading(&line);

		if (!is_known(pid) || pid.value > INT_MAX)
			return false;
		*PUSH(arena, gpus->list.at[gpus->list.count - 1].uses) =
			(struct nvml_use){ (int)pid.value, bytes };
	} else {
		return !*kind;
	}
	return !line;
}

void nvml_replay(struct run *run, struct nvml_gpus *gpus)
{
	struct text text = read_file(run->files, ROOT_FS | FILE_LARGE, SAVED_NVML);
	char *rest = (char *)skip_bom(text.data);
	bool parses = true;

	gpus->state = text.error ? unreadable(text.error) : unknown(REASON_MALFORMED);
	while (rest && parses)
		parses = parse_line(run->arena, trim(strsep(&rest, "\n")), gpus);
	if (!parses)
		gpus->state = unknown(REASON_MALFORMED);
	if (!is_known(gpus->state))
		gpus->list.count = 0;
}

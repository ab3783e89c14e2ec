#include "exporter/view/status_sections.h"

static const char *const part_words[] = {
	[PART_GPU] = "GPU",	[PART_GPU_POOL] = "GPU pool", [PART_ANON] = "programs",
	[PART_SHMEM] = "shmem", [PART_OTHER] = "other",
};

static void add_ledger(struct document *doc, const struct host *host)
{
	struct fact parts[PART_COUNT] = { 0 };

	if (!is_known(host->memory_size)) /* the table has said why */
		return;
	FOR_EACH (entry, host->ledger)
		if (entry->part > PART_AVAILABLE && entry->part < PART_COUNT)
			parts[entry->part] =
				(struct fact){ part_words[entry->part], size_cell(doc, entry->bytes) };
	add_facts(doc, "Where it went", parts, COUNT(parts));
}

void describe_host(struct document *doc, const struct host *host)
{
	const struct fact swap[] = {
		{ "used", size_cell(doc, host->swap_used) },
		{ "size", size_cell(doc, host->swap_size) },
	};
	const struct fact ttm[] = {
		{ "limit", size_cell(doc, host->ttm_limit) },
		{ "pool of freed pages", size_cell(doc, host->ttm_pool) },
	};
	const struct fact pressure[] = {
		{ "OOM kills", count_cell(doc, host->oom_kills) },
		{ "stalled on memory",
		  reading_cell(doc, host->stalled_us, span_words(doc, host->stalled_us.value / 1000000)) },
	};

	add_title(doc, "Host RAM");
	ADD_TABLE(doc, "Memory", "In use", ">Size", ">Available");
	ADD_ROW(doc, text_cell(TONE_PLAIN, "RAM"),
		bar_cell(reading_less(host->memory_size, host->memory_available), host->memory_size),
		size_cell(doc, host->memory_size), size_cell(doc, host->memory_available));
	add_ledger(doc, host);
	if (!is_false(host->swap_size))
		add_facts(doc, "Swap", swap, COUNT(swap));
	if (is_true(host->cma_free))
		add_line(doc, TONE_PLAIN, "Free CMA, which GTT cannot use: %s",
			 size_cell(doc, host->cma_free).text);
	add_if_unknown(doc, "Free CMA", host->cma_free);
	add_facts(doc, "TTM", ttm, COUNT(ttm));
	add_facts(doc, "Since boot", pressure, COUNT(pressure));
}

/* TTM, the kernel's allocator behind amdgpu and xe: its ceiling, and the freed pages that it keeps. */
#include "collectors/base/source.h"
#include "collectors/base/text.h"

static void read_limit(struct run *run, void *result)
{
	struct ttm_limit *limit = result;
	/* AMD's DKMS driver brings its own copy of TTM, and then the kernel's copy limits nothing of
	 * amdgpu's. */
	struct reading pages =
		read_count(run->files, ROOT_SYS | FILE_KEEP, "module/amdttm/parameters/pages_limit");

	limit->dkms = pages.reason != REASON_ABSENT;
	if (!limit->dkms)
		pages = read_count(run->files, ROOT_SYS | FILE_KEEP, "module/ttm/parameters/pages_limit");
	/* It reads 0 until the first device uses TTM. */
	limit->bytes = is_false(pages) ? INAPPLICABLE
				       : reading_times(reading_optional(pages), run->options->page_bytes);
}

/* The footer is `total<TAB>: USED of MAX`, or one `total nodeN<TAB>: USED of MAX` for each NUMA node. */
static struct reading pooled_pages(const char *text)
{
	struct reading pages = INAPPLICABLE;

	for (const char *line = line_after(text, "total"); line;
	     line = line_after(strchrnul(line, '\n'), "total")) {
		const char *used = line + strcspn(line, ":\n");

		pages = reading_add(
			pages, parse_leading(*used == ':' ? used + 1 + strspn(used + 1, " \t") : "", &used));
	}
	return applies(pages) ? pages : unknown(REASON_MALFORMED);
}

/* Its neighbours page_pool_shrink and tt_shrink free memory when they are read. Never open those. */
static void read_pool(struct run *run, void *result)
{
	struct text text = read_file(run->files, ROOT_SYS, "kernel/debug/ttm/page_pool");

	*(struct reading *)result =
		text.error ? unreadable(text.error)
			   : reading_times(pooled_pages(text.data), run->options->page_bytes);
}

const struct collector ttm_collector = {
	.name = "ttm",
	.help = "TTM's page limit and page pool",
	.sources =
		(const struct source[]){
			{ read_limit, FILLS_HOST(ttm_limit, 1) },
			{ read_pool, FILLS_HOST(ttm_pool, 1) },
			{ 0 },
		},
};

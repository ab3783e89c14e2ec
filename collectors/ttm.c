/* TTM, the kernel's allocator behind amdgpu and xe: its ceiling, and the freed pages that it keeps. */
#include "collectors/ttm.h"

#include "collectors/base/clock.h"
#include "collectors/base/source.h"
#include "collectors/base/text.h"

#include <errno.h>
#include <unistd.h>

#define RETRY_NS (10 * SECOND)

const char *const ttm_pool_files[] = { "kernel/debug/amdttm/page_pool", "kernel/debug/ttm/page_pool" };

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

/* The pool's file, as the privileged side opened it for us. */
struct loan {
	bool held;
	int fd; /* or -errno, until `retry_ns` */
	int64_t retry_ns;
};

static void give_back(void *state)
{
	struct loan *loan = state;

	if (loan->held)
		close(loan->fd);
	*loan = (struct loan){ 0 };
}

static struct text read_pool_file(struct run *run, struct loan *loan)
{
	bool live = run->files->roots->kernel[ROOT_SYS];

	if (!loan->held && (!live || now_ns() >= loan->retry_ns)) {
		struct text own = { .error = ENOENT };

		for (int i = 0; i < TTM_POOL_FILES && own.error == ENOENT; i++)
			own = read_file(run->files, ROOT_SYS | FILE_KEEP, "%s", ttm_pool_files[i]);
		if (own.error != EACCES || !run->options->privileged)
			return own;
		loan->fd = run->options->privileged->open_pool();
		loan->held = loan->fd >= 0;
		loan->retry_ns = now_ns() + RETRY_NS;
	}
	if (!loan->held)
		return (struct text){ .error = -loan->fd };

	struct text text = read_descriptor(run->files, loan->fd);

	/* A tree's file may be replaced under us. */
	if (text.error || !live)
		give_back(loan);
	return text;
}

static void read_pool(struct run *run, void *result)
{
	struct text text = read_pool_file(run, run->state);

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
			{ read_pool, FILLS_HOST(ttm_pool, 1), .state_size = sizeof(struct loan),
			  .release = give_back },
			{ 0 },
		},
};

#include "exporter/commands/commands.h"
#include "exporter/scrape.h"
#include "exporter/view/exposition.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int write_and_close(int fd, const struct buffer *text)
{
	mode_t mask = umask(0);
	FILE *file = fdopen(fd, "w");

	umask(mask);
	if (!file) {
		close(fd);
		return -ENOMEM;
	}

	bool written = fchmod(fd, 0666 & ~mask) == 0 &&
		       fwrite(text->data, 1, text->size, file) == text->size && fflush(file) == 0;
	int error = written ? 0 : errno;

	return fclose(file) == 0 || error ? -error : -errno;
}

/* The temporary name does not end in .prom, so node_exporter never reads half a file. */
static int replace_file(const char *path, const struct buffer *text)
{
	CLEANUP(buffer_free) struct buffer temporary = { 0 };
	struct stat status;

	/* Renaming over /dev/stdout or a FIFO would replace it. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	buffer_printf(&temporary, "%s.XXXXXX", path);

	int fd = mkostemp(buffer_text(&temporary), O_CLOEXEC);

	if (fd < 0)
		return -errno;

	int error = write_and_close(fd, text);

	if (!error && rename(temporary.data, path) < 0)
		error = -errno;
	if (error)
		unlink(temporary.data);
	return error;
}

static bool write_scrape(const struct settings *settings, struct buffer *text)
{
	struct scraper *scraper = scraper_new(settings);
	const struct snapshot *snapshot = scraper ? scraper_collect(scraper) : NULL;

	if (snapshot)
		exposition_write(snapshot, FORMAT_TEXT, text);
	scraper_free(scraper);
	return snapshot;
}

int metrics_command(const struct settings *settings)
{
	CLEANUP(buffer_free) struct buffer text = { 0 };
	int error = 0;

	if (settings->reference)
		reference_write(&text);
	else if (!write_scrape(settings, &text))
		return STATUS_NO;
	if (text.failed)
		error = -ENOMEM;
	else if (settings->output)
		error = replace_file(settings->output, &text);
	else
		fwrite(text.data, 1, text.size, stdout);
	if (error)
		log_error("cannot write %s: %s", settings->output ?: "the metrics",
			  error == -EINVAL ? "it is not a plain file" : strerror(-error));
	return error ? STATUS_NO : STATUS_YES;
}

#include "exporter/commands/commands.h"
#include "exporter/http/loop.h"
#include "exporter/privileges/privileges.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Threads inherit the mask, so this comes before any starts. */
static int open_stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int serve(const struct settings *settings, const struct listener *listener, int stop_fd)
{
	/* As the user who serves, who must be able to read a renewed certificate too. */
	CLEANUP(web_close) struct web web = { 0 };

	if (web_open(&web, settings->web_config_file) < 0)
		return STATUS_USAGE;

	struct scraper *scraper = scraper_new(settings);

	if (!scraper)
		return STATUS_NO;

	int error = http_serve(listener, &web, scraper, settings->timeout_ns, stop_fd);

	scraper_free(scraper);
	return error ? STATUS_NO : STATUS_YES;
}

int serve_command(const struct settings *settings)
{
	struct listener listener;
	struct failure failure;
	int error = listener_open(&listener, settings->listen_address, &failure);

	if (error) {
		log_error("cannot listen on '%s': %s", settings->listen_address, failure.text);
		return error == -EINVAL ? STATUS_USAGE : STATUS_NO;
	}

	/* After the bind, which may need them for a low port. */
	int dropped = privileges_drop(settings);

	if (dropped != STATUS_YES)
		return dropped;

	int stop_fd = open_stop_signals();

	if (stop_fd < 0) {
		log_error("cannot watch for signals: %s", strerror(errno));
		return STATUS_NO;
	}

	int status = serve(settings, &listener, stop_fd);

	close(stop_fd);
	return status;
}

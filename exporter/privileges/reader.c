/* Sweeps when it is asked to. It can read files and answer, and nothing else. */
#include "collectors/base/log.h"
#include "collectors/base/tree_watch.h"
#include "collectors/collectors.h"
#include "exporter/job.h"
#include "exporter/privileges/channel.h"
#include "exporter/privileges/confine.h"
#include "exporter/privileges/supervisor.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

void run_reader(int socket, const struct source_options *options)
{
	struct job *job = job_new(fdinfo_collector.sources, options, (struct subject){ "host" });

	prctl(PR_SET_NAME, "gpumem_reader");

	struct pipes pipes = NO_PIPES;
	int error = job ? offer_pipes(socket, &pipes) : -ENOMEM;

	close(socket);
	error = error ?: confine();
	if (error) {
		log_error("cannot start the privileged reader: %s", strerror(-error));
		_exit(1);
	}
	while (!error && await_question(&pipes)) {
		tree_check(&options->roots);
		job_run(job);
		error = send_sweep(&pipes, job->result);
	}
	_exit(0);
}

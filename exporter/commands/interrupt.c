#include "exporter/commands/interrupt.h"

#include <stdbool.h>
#include <stddef.h>

volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = true;
}

void catch_interrupts(void)
{
	struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

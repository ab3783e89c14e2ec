#include "exporter/commands/commands.h"

int capture_command(const struct settings *settings)
{
	return STATUS_USAGE;
}

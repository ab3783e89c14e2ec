#include "exporter/commands/commands.h"

int catalog_command(const struct settings *settings)
{
	return STATUS_USAGE;
}

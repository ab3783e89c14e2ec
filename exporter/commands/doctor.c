#include "exporter/commands/commands.h"

int doctor_command(const struct settings *settings)
{
	return STATUS_USAGE;
}

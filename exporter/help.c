#include "exporter/help.h"

#include "exporter/flags.h"

void help_write(const struct settings *settings, FILE *out)
{
	const struct command *chosen = settings->command;

	if (chosen == commands) {
		fputs("Usage: " PROGRAM
		      " [COMMAND] [FLAGS]\n\nReports GPU memory on Linux: what is in use, where it lives and "
		      "how much is left.\n\nCommands (each has its own --help):\n",
		      out);
		for (const struct command *command = commands; command->name; command++)
			fprintf(out, "  %-10s  %s\n", command->name, command->help);
	} else {
		fprintf(out, "Usage: " PROGRAM " %s%s%s [FLAGS]\n\n%s.\n", chosen->name,
			chosen->operand ? " " : "", chosen->operand ?: "", chosen->help);
	}
	fprintf(out, "\nFlags of %s:\n", chosen->name);
	for (const struct flag *flag = flags; flag->name; flag++) {
		char usage[64];

		snprintf(usage, sizeof(usage), "--%s%s%s", flag->name, flag->value_name ? "=" : "",
			 flag->value_name ?: "");
		if (flag_applies(flag, chosen))
			fprintf(out, "  %-32s  %s\n", usage, flag->help);
	}
	fputs("\nCollectors (--collector.NAME turns one on, --no-collector.NAME off):\n", out);
	FOR_EACH (item, settings->switches)
		fprintf(out, "  %-10s  %s%s\n", item->collector->name, item->collector->help,
			item->collector->opt_in ? " (off by default)" : "");
	fputs("\nExit status: 0 done, yes or healthy; 1 no, problems or failure; 2 a wrong call or file; 3 "
	      "unknown.\n",
	      out);
}

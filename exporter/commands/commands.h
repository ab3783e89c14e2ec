#pragma once

#include "exporter/settings.h"

enum exit_status {
	STATUS_YES,   /* done, yes or healthy */
	STATUS_NO,    /* no, problems found or failure */
	STATUS_USAGE, /* a wrong call or file */
	STATUS_UNKNOWN,
};

static inline int verdict_status(enum verdict verdict)
{
	return verdict == VERDICT_FITS ? STATUS_YES : verdict == VERDICT_NO ? STATUS_NO : STATUS_UNKNOWN;
}

struct command {
	const char *name, *help;
	int (*run)(const struct settings *settings); /* returns an exit status */
	bool keeps_running;
	const char *operand; /* how help names the one argument that it takes, if any */
};

/* Ends with an empty one. The first runs when none is named. */
extern const struct command commands[];

int serve_command(const struct settings *settings);
int metrics_command(const struct settings *settings);
int status_command(const struct settings *settings);
int fit_command(const struct settings *settings);
int catalog_command(const struct settings *settings);
int doctor_command(const struct settings *settings);
int contention_command(const struct settings *settings);
int capture_command(const struct settings *settings);

/* What the command line and the configuration ask for. Nothing changes it once a command runs. */
#pragma once

#include "collectors/base/source.h"
#include "exporter/config.h"
#include "exporter/model/fit.h"

struct collector_switch {
	const struct collector *collector;
	enum choice choice;
};

struct contention_flags {
	const char *first, *second; /* names of servers; NULL if not set */
	LIST(const char *) models;
	int64_t tokens, repeat, timeout_ns;
};

struct settings {
	struct arena arena;
	const struct command *command;
	struct source_options sources;
	struct config config;
	struct saved saved;			/* from the manifest of a replay */
	LIST(struct collector_switch) switches; /* one for each collector and adapter */
	LIST(const char *) server_flags;
	LIST(const char *) snapshots; /* files and URLs to ask in place of this machine */
	struct fit_question question;
	struct contention_flags contention;
	enum log_level log_level;
	int64_t timeout_ns;
	const char *listen_address;
	const char *user, *web_config_file;		     /* NULL if not set */
	const char *config_file, *replay, *output, *operand; /* NULL if not set */
	bool json, all, watch, reference, help, version;
};

/* `name` is a collector's or an adapter's. */
bool collector_enabled(const struct settings *settings, const char *name);
struct collector_switch *find_switch(const struct settings *settings, const char *name); /* or NULL */

/* Works out what depends on several flags, whatever their order, and loads the configuration. */
int settings_settle(struct settings *settings, struct failure *failure);

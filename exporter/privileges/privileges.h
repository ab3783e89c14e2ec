/*
 * Reading other users' descriptors takes capabilities that could read their memory too, so the process that
 * listens keeps none. A supervisor that parses nothing keeps two, and forks the reader that uses them.
 */
#pragma once

#include "exporter/settings.h"

/* Before any thread, socket or secret exists. Does nothing if we are unprivileged. Returns an exit status. */
int privileges_split(struct settings *settings);

/* For good, and then checks that the files which serving needs can be read. Returns an exit status. */
int privileges_drop(const struct settings *settings);

void privileges_stop(void);

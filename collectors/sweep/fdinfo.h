#pragma once

#include "collectors/base/records.h"

/* Fills all but `process` and `node` from the text of /proc/PID/fdinfo/FD. */
void fdinfo_parse(const char *text, struct client_record *client);

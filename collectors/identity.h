/* What a GPU is, found without waking it. `device` is its folder below ROOT_SYS. */
#pragma once

#include "collectors/base/source.h"

void identity_parse_uevent(const char *uevent, struct identity *identity);

/* Sets the kind, and for AMD the graphics core's version and target. Needs the driver and address. */
void identity_read_kind(struct run *run, const char *device, struct identity *identity);
/* False if a read failed, so that asking again may give a name. */
bool identity_read_name(struct run *run, const char *device, struct identity *identity);

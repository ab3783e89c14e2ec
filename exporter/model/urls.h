/* What a server's URL, as the configuration has checked it, says of where the server runs. */
#pragma once

#include "collectors/base/records.h"

bool is_loopback(const char *url);
int url_port(const char *url);
void door_url(const struct door *door, char *url, size_t size);

/* What a server's URL, as the configuration has checked it, says of where the server runs. */
#pragma once

#include <stdbool.h>

bool is_loopback(const char *url);
int url_port(const char *url);

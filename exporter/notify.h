#pragma once

/* Tells systemd, if it asks, that we serve. */
void notify_ready(void);

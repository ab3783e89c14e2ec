#pragma once

/*
 * From here on the process can only read files and use the descriptors that it has: no new socket, program or
 * signal, no ptrace, and no file opened for writing. Returns 0 or -errno.
 */
int confine(void);

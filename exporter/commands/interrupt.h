/* For a command that runs until it is told to stop. */
#pragma once

#include <signal.h>

extern volatile sig_atomic_t interrupted;

/* SIGINT or SIGTERM then sets `interrupted`. A second one ends the program, even if its output is blocked. */
void catch_interrupts(void);

/* Inference servers, as their processes show them. */
#pragma once

#include "collectors/base/files.h"
#include "collectors/base/records.h"

/* Whether a process of this name is worth a look at its arguments. */
bool program_may_serve(const char *name);

/* Fills the server fields of a record from the process's name and its arguments, which each end in a NUL. */
void program_identify(const char *name, struct text arguments, struct process_record *process);

/* Appends arguments that tell program_identify() as much as these do, and nothing more. */
void program_keep_arguments(const char *name, struct text arguments, struct buffer *out);

/* The port that its arguments name, or else its kind's default. */
int program_port(const struct process_record *process);

/* Whether a lone listener on another port is its API. Some kinds have listeners of other sorts. */
bool program_port_moves(const struct process_record *process);

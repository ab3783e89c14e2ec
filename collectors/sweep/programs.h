/* Inference servers, as their processes show them. */
#pragma once

#include "collectors/base/files.h"
#include "collectors/base/records.h"

/* Whether a process of this name is worth a look at its arguments. */
bool program_may_serve(const char *name);

/* Fills the server fields of a record from the process's name and its arguments, each of which ends in a NUL.
 */
void program_identify(const char *name, struct text arguments, struct process_record *process);

/* Appends arguments that tell program_identify() as much as these do, and nothing more. */
void program_keep_arguments(struct text arguments, struct buffer *out);

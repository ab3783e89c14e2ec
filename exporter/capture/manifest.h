/* A capture's MANIFEST: what files cannot carry through an archive, or to another user. See docs/capture.md.
 */
#pragma once

#include "exporter/settings.h"

#define MANIFEST "MANIFEST"
#define MANIFEST_MAX_BYTES (16 * MIB)

/* Whether the note is a file of the capture's tree. Any other is a line of the manifest. */
bool note_is_file(const struct note *note);

void manifest_write(const struct settings *settings, const struct saved *saved, struct buffer *out);

/* Applies it to the settings, where flags have not decided. A missing one is no failure. */
int manifest_load(struct settings *settings, const char *path, struct failure *failure);

/* What the targets share. They run from the root of the repository, and ask no server. */
#pragma once

#include "exporter/options.h"

#define DEMO "testdata/strix-halo"

/* A property that no input may break. */
#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void broken(const char *property);

/* The input and a NUL, in a block of just that size, so that ASan sees a read past it. */
char *input_string(const uint8_t *data, size_t size);
void string_free(char **text);

/* The path of a file that holds the input, until the next call. */
const char *input_file(const uint8_t *data, size_t size);

/* A replay of the demo. What is added to `saved` comes before the demo's files. */
void demo_open(struct settings *settings);
void demo_close(struct settings *settings);
void demo_override(struct settings *settings, const char *path, const void *data, size_t size);

/* Draws a document for the terminal and the page. */
struct document;
void draw(const struct document *doc);

/* Takes a snapshot through every view, and through `fit`. */
void show_everything(const struct snapshot *snapshot);

/* A command's answer, on standard output. Each returns `status`, or STATUS_NO if memory ran out. */
#pragma once

#include "exporter/view/document.h"

#include <jansson.h>

int print_document(const struct document *doc, int status);
int print_json(json_t *json, int status); /* releases it; NULL is a failure */

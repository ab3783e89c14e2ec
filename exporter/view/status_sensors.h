#pragma once

#include "exporter/view/status_sections.h"

void describe_sensors(struct document *doc, const struct device *device);

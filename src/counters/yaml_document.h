/* Loads YAML through a libyaml that is opened privately, since the profiled program may have its own. */
#pragma once

#include "base/error.h"

#include <yaml.h>

typedef int yaml_visitor(yaml_document_t *document, void *data);

/* Calls `visit` for each document in the text, until it fails. Errors begin with `label` and the line. */
int yaml_for_each_document(const char *text, size_t size, const char *label, yaml_visitor *visit, void *data,
                           struct error *error);

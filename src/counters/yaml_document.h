/* Loads YAML through a libyaml that is opened privately, since the profiled program may have its own. */
#pragma once

#include "base/error.h"

#include <yaml.h>

#define for_each_item(item, node)                                          \
    for (const yaml_node_item_t *item = (node)->data.sequence.items.start; \
         item < (node)->data.sequence.items.top; item++)
#define for_each_pair(pair, node)                                         \
    for (const yaml_node_pair_t *pair = (node)->data.mapping.pairs.start; \
         pair < (node)->data.mapping.pairs.top; pair++)

typedef int yaml_visitor(yaml_document_t *document, void *data);

/* Calls `visit` for each document in the text, until it fails. Errors begin with `label` and the line. */
int yaml_for_each_document(const char *text, size_t size, const char *label, yaml_visitor *visit, void *data,
                           struct error *error);

/* Remembers the ranges that were open when each node of a graph was made. */
#pragma once

#include <wavetap/sdk.h>

#include <cupti.h>

/* CUPTI's resource callbacks, on the program's thread. Instantiating a graph clones its nodes. */
void cuda_node_created(const CUpti_ResourceData *resource);
void cuda_node_cloned(const CUpti_ResourceData *resource);

/* For the node id of an activity record. NULL if none was open, or the node is not known. */
const wavetap_captured_range_t *cuda_node_ranges(uint64_t node_id);

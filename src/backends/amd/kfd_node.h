/* One folder of KFD's topology, nodes/N, as the kernel wrote it. Its files hold lines of "key number". */
#pragma once

#include "base/array.h"

#include <rocprofiler-sdk/agent.h>

#include <stdbool.h>

struct kfd_node {
    rocprofiler_agent_v0_t agent; /* its model_name and arrays belong to the node */
    uint64_t unique_id;
};

typedef ARRAY(uint32_t) kfd_numbers;

/* The numbers that name the entries of `folder`, in rising order. False if it cannot be listed. */
bool kfd_list_numbers(const char *folder, kfd_numbers *numbers);

/* False if the node cannot be read. Banks, caches and links that cannot be are left out of its counts. */
bool kfd_node_read(const char *nodes_folder, uint32_t number, struct kfd_node *node);
void kfd_node_free(struct kfd_node *node);

/* Thread traces of all that a GPU runs, started and stopped from its private queue. */
#pragma once

#include "backends/amd/trace_packets.h"

/* Has the type of backend.trace_device. */
void device_trace_set(const struct traced_launch *launch, bool on);

/* When ROCr has been hooked, the traces that wait for it start. Before it shuts down, all are delivered. */
void device_traces_set_runtime(bool up);

void device_traces_note_code(struct hsa_device *device, const struct loaded_code *code,
                             enum marker_kind kind);
void device_traces_after_fork(void);

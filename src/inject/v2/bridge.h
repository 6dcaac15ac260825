/* The SDK in plain types, since its headers and v2's cannot meet. The v2 library is an ordinary tool of the
 * SDK, and reaches it through its handle because four of their functions share names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts the SDK if nothing has yet. False if it is missing, or started without this tool. */
bool bridge_open(void);

struct bridge_agent {
    uint64_t id;
    const char *name;
    bool is_gpu;
    uint32_t wave_size;
};

bool bridge_agent_by_id(uint64_t id, struct bridge_agent *agent);
bool bridge_agent_by_index(bool is_gpu, int index, struct bridge_agent *agent);

struct bridge_counter {
    const char *name, *description, *block, *expression;
    size_t instance_count;
};

/* 0 for a name that the agent lacks. */
uint64_t bridge_counter_find(uint64_t agent, const char *name);
bool bridge_counter_describe(uint64_t id, struct bridge_counter *counter);
void bridge_counters_visit(uint64_t agent, void (*visit)(const struct bridge_counter *counter, void *data),
                           void *data);

/* Gives 0 for failure. */
uint64_t bridge_config_create(uint64_t agent, const uint64_t *counters, size_t count);
void bridge_config_destroy(uint64_t config);

/* A counter, summed over its instances. */
struct bridge_value {
    uint64_t counter;
    double value;
};

/* --- Devices --- */

enum bridge_status { BRIDGE_OK, BRIDGE_BUSY, BRIDGE_NOT_LOADED, BRIDGE_FAILED };

enum bridge_status bridge_device_start(uint64_t agent, uint64_t config);
void bridge_device_stop(uint64_t agent);

/* Fills in the value of each counter that `values` names. */
enum bridge_status bridge_device_read(uint64_t agent, struct bridge_value *values, size_t count);

/* --- Kernels --- */

struct bridge_symbol {
    const char *name; /* NULL if it is not known */
    uint32_t vgprs, accum_vgprs, sgprs;
};

struct bridge_symbol bridge_symbol(uint64_t kernel);

struct bridge_dispatch {
    uint64_t id, kernel, agent, queue, correlation, start, end;
    uint64_t grid_size, workgroup_size, lds_bytes, scratch_bytes;
    uint32_t thread;
};

enum bridge_status bridge_kernels_start(bool timed, bool counted);

/* Waits for the kernels in flight, within a bound. */
void bridge_kernels_stop(void);

/* Has the kernels that have finished delivered now. */
void bridge_kernels_fetch(void);

/* The session's side of that. The first gives the config for a dispatch, or 0. `values` is NULL for a kernel
 * that was timed, and not counted. */
uint64_t session_choose_config(const struct bridge_dispatch *dispatch);
void session_receive(const struct bridge_dispatch *dispatch, const struct bridge_value *values, size_t count);

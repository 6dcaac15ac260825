/* The catalogue of counters: what an agent can count, and how to read a value's instance id. Counter ids
 * vary between machines; only names are portable. */
#pragma once

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/deprecated/counters.h>
#include <rocprofiler-sdk/fwd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* --- The catalogue --- */

typedef struct rocprofiler_counter_info_v0_t {
    rocprofiler_counter_id_t id;
    const char *name;
    const char *description;
    const char *block;       /* the hardware that counts it */
    const char *expression;  /* of a derived counter */
    uint8_t is_constant : 1; /* a property of the agent, which nothing has to count */
    uint8_t is_derived : 1;
} rocprofiler_counter_info_v0_t;

/* A position along one dimension. */
typedef struct rocprofiler_counter_dimension_info_t {
    uint64_t size;
    const char *dimension_name;
    size_t index;
} rocprofiler_counter_dimension_info_t;

/* One instance of a counter, with its position along every dimension. */
typedef struct rocprofiler_counter_record_dimension_instance_info_t {
    uint64_t size;
    rocprofiler_counter_instance_id_t instance_id;
    uint64_t counter_id;
    uint64_t dimensions_count;
    const rocprofiler_counter_dimension_info_t **dimensions;
} rocprofiler_counter_record_dimension_instance_info_t;

/* Adds the dimensions and instances. In either version, what it points to belongs to the library. */
typedef struct rocprofiler_counter_info_v1_t {
    uint64_t size;
    rocprofiler_counter_id_t id;
    const char *name;
    const char *description;
    const char *block;       /* the hardware that counts it */
    const char *expression;  /* of a derived counter */
    uint8_t is_constant : 1; /* a property of the agent, which nothing has to count */
    uint8_t is_derived : 1;
    uint64_t dimensions_count;
    const rocprofiler_counter_record_dimension_info_t **dimensions;
    uint64_t dimensions_instances_count;
    const rocprofiler_counter_record_dimension_instance_info_t **dimensions_instances;
} rocprofiler_counter_info_v1_t;

/* The array lasts only for the call. */
typedef rocprofiler_status_t (*rocprofiler_available_counters_cb_t)(rocprofiler_agent_id_t agent_id,
                                                                    rocprofiler_counter_id_t *counters,
                                                                    size_t num_counters, void *user_data);

/* Calls `cb` once, with all the agent's counters. Gives AGENT_ARCH_NOT_SUPPORTED if it has no definitions. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_iterate_agent_supported_counters(
    rocprofiler_agent_id_t agent_id, rocprofiler_available_counters_cb_t cb, void *user_data);

/* Fills the struct that `version` names. Gives COUNTER_NOT_FOUND for an unknown id. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_counter_info(
    rocprofiler_counter_id_t counter_id, rocprofiler_counter_info_version_id_t version, void *info);

/* Defines a derived counter, such as "100 * reduce(HIT, sum) / reduce(REQ, sum)", for every agent of this
 * one's architecture. It can be used at once. Gives INVALID_ARGUMENT if the name is taken, and
 * AST_GENERATION_FAILED for bad syntax, an unknown name or a cycle. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_counter(
    const char *name, size_t name_len, const char *expr, size_t expr_len, const char *description,
    size_t description_len, rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *counter_id);

/* --- Instance ids --- */

/* The counter that a record's value belongs to. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_record_counter_id(
    rocprofiler_counter_instance_id_t id, rocprofiler_counter_id_t *counter_id);

/* Where a record's instance lies along one dimension. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_record_dimension_position(
    rocprofiler_counter_instance_id_t id, rocprofiler_counter_dimension_id_t dim, size_t *pos);

#ifdef __cplusplus
}
#endif

/* The SQL that creates a rocpd database's tables and views. */
#pragma once

#include <rocprofiler-sdk-rocpd/defines.h>
#include <rocprofiler-sdk-rocpd/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rocpd_sql_engine_t {
    ROCPD_SQL_ENGINE_NONE,
    ROCPD_SQL_ENGINE_SQLITE3,
    ROCPD_SQL_ENGINE_LAST,
} rocpd_sql_engine_t;

typedef enum rocpd_sql_schema_kind_t {
    ROCPD_SQL_SCHEMA_NONE,
    ROCPD_SQL_SCHEMA_ROCPD_TABLES,
    ROCPD_SQL_SCHEMA_ROCPD_INDEXES,
    ROCPD_SQL_SCHEMA_ROCPD_VIEWS,
    ROCPD_SQL_SCHEMA_ROCPD_DATA_VIEWS,
    ROCPD_SQL_SCHEMA_ROCPD_SUMMARY_VIEWS,
    ROCPD_SQL_SCHEMA_ROCPD_MARKER_VIEWS,
    ROCPD_SQL_SCHEMA_LAST,
} rocpd_sql_schema_kind_t;

/* Bits of a mask. */
typedef enum rocpd_sql_options_t {
    ROCPD_SQL_OPTIONS_NONE,
    ROCPD_SQL_OPTIONS_PERSIST_STRINGS,
    ROCPD_SQL_OPTIONS_SQLITE3_PRAGMA_FOREIGN_KEYS,
    ROCPD_SQL_OPTIONS_LAST = 4294967295,
} rocpd_sql_options_t;

/* What to put in place of a schema's {{uuid}} and {{guid}}. */
typedef struct rocpd_sql_schema_jinja_variables_t {
    uint64_t size;
    const char *uuid; /* the end of each table's name */
    const char *guid; /* marks one process's rows when databases are merged */
} rocpd_sql_schema_jinja_variables_t;

/* The strings last only for the call, unless PERSIST_STRINGS was asked for. */
typedef void (*rocpd_sql_load_schema_cb_t)(rocpd_sql_engine_t engine, rocpd_sql_schema_kind_t kind,
                                           rocpd_sql_options_t options,
                                           const rocpd_sql_schema_jinja_variables_t *variables,
                                           const char *schema_path, const char *schema_content,
                                           void *user_data);

/* Gives `callback` one part of the schema, with `variables` filled in. The hints are folders to look in
 * first. */
ROCPD_API rocpd_status_t rocpd_sql_load_schema(rocpd_sql_engine_t engine, rocpd_sql_schema_kind_t kind,
                                               rocpd_sql_options_t options,
                                               const rocpd_sql_schema_jinja_variables_t *variables,
                                               rocpd_sql_load_schema_cb_t callback,
                                               const char **schema_path_hints, uint64_t num_schema_path_hints,
                                               void *user_data);

#ifdef __cplusplus
}
#endif

/* One process's entry in results.json. Each list of records takes a pass over the process's log. */
#pragma once

#include "analysis/domains.h"
#include "cli/export/job.h"
#include "cli/export/json/kinds.h"

struct json_entry {
    struct export_job *job;
    struct json_writer *json;
    struct trace_process *process;
    const struct summary *summary; /* of this process alone */
    struct record_domains domains;
    struct kinds kinds;
    size_t *function_domains;    /* indexed like the process's functions */
    size_t domain;               /* whose records are being written */
    struct map agent_by_counter; /* of the counters that have values */

    struct error *error;
    bool failed;
};

/* The list `strings.marker_api`, which names each range and mark by its correlation id. */
void entry_write_messages(struct json_entry *entry);

/* The members `callback_records`, `counters` and `buffer_records`. */
void entry_write_records(struct json_entry *entry);

void json_put_empty_array(struct json_writer *json, const char *key);

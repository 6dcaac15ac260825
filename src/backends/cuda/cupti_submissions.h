/* Keeps each submitting call's ticket until CUPTI reports the work, by CUPTI's correlation id.
 * Any thread adds; only the polling thread does the rest. */
#pragma once

#include "backends/events.h"

struct submission {
    uint32_t correlation;
    bool has_many_records;
    union {
        rocprofiler_kernel_id_t kernel_id; /* if tools were told one at the launch */
        struct {
            uint64_t destination, source;
        };
    };
    struct ticket ticket; /* last, since only ticket_size() bytes of it are kept */
};

/* Call before the work is submitted. Takes over the ticket. */
void submissions_add(struct submission *submission);

/* Makes those added so far known to submissions_find. */
void submissions_collect(void);

/* NULL if there is none. It lasts until the next call of any function here but submissions_add. */
struct submission *submissions_find(uint32_t correlation);

/* Closes the ticket last found, unless more records may come for it. */
void submissions_settle(void);

/* Closes every collected ticket, when CUPTI holds no more records. */
void submissions_close_all(void);

/* An exchange is any communication between ranks. A meeting is an exchange that no rank leaves before all
 * have come. The Nth of one name is taken to be the same meeting on every rank. All zeros is an empty set. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

enum exchange_kind { NO_EXCHANGE, EXCHANGE, MEETING };

/* By the names that NCCL and RCCL give their kernels, mangled or not, and MPI its functions. */
enum exchange_kind exchange_of_kernel(const char *name);
enum exchange_kind exchange_of_range(const char *name);

/* Among the ranks of one host, by that host's clock. */
struct meeting {
    uint64_t last_arrival, first_departure;
};

struct meeting_series {
    ARRAY(struct meeting) all;
    bool may_go_on;  /* a rank was cut short, so others may have more */
    bool is_unsound; /* ranks disagree about it, so it is not a meeting of all */
};

struct meetings {
    ARRAY(struct meeting_series) series; /* indexed by a number for each name, which the caller keeps */
    size_t ranks;
};

/* Adds to one rank's meetings, in any order. */
void meetings_add(struct meetings *of_rank, size_t series, uint64_t start, uint64_t end);

/* Folds one rank's meetings into its host's, and empties them. */
void meetings_merge(struct meetings *of_host, struct meetings *of_rank, bool was_cut);

/* How many meetings, from the first, are the same in both. */
size_t meeting_series_shared(const struct meeting_series *left, const struct meeting_series *right);

void meetings_free(struct meetings *meetings);

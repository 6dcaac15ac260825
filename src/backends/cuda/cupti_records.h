/* Turns CUPTI's activity records into the SDK's events, on the polling thread.
 * Later versions of a record only add fields at its end, so CUDA 12.0's layouts read them all. */
#pragma once

#include <cupti.h>

#include <stdbool.h>

/* How many records have been read so far. */
extern struct cuda_record_counts {
    uint64_t launches;   /* of kernels outside graphs, finished or not */
    uint64_t unfinished; /* of any kind, without valid times; these are not reported */
} cuda_record_counts;

void cuda_record_report(const CUpti_Activity *record);

/* If the `room` bytes at `record` begin with work that ran between `since` and `now`, gives a size that the
 * record has at least. Otherwise 0. */
size_t cuda_record_finished(const CUpti_Activity *record, size_t room, uint64_t since, uint64_t now);

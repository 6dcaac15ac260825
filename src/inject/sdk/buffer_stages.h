/* Threads that each claim a buffer's room record by record pass one cache line between their cores. So a
 * thread collects its records in a stage, and moves them all in with one claim.
 *
 * An open stage is counted in the buffer's state, which so sets room aside for it. Stages are open only while
 * all of them, full, would reach neither the watermark nor the capacity. Hence moving one in never waits,
 * drops or seals; and close to either mark records go in singly, so that both are exact. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer;

/* For a buffer whose capacity and watermark are set. False if memory ran out. */
bool buffer_stages_create(struct buffer *buffer);

/* As buffer_write, except that the record may be delivered after later ones that other threads staged. */
void buffer_write_staged(struct buffer *buffer, uint32_t category, uint32_t kind, const void *record,
                         size_t size);

/* Moves in all that has been staged so far. False in a signal handler that interrupted the use of a stage. */
bool buffer_stages_gather(struct buffer *buffer);

void buffer_stages_after_fork(struct buffer *buffer);

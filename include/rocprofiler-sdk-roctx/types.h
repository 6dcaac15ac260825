/* The types that ROCTx's functions take. */
#pragma once

#include <stdint.h>

struct hsa_agent_s;  /* hsa_agent_t */
struct ihipStream_t; /* what a hipStream_t points to */

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;

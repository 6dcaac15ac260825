/* Where this process stands in a parallel job, as its launcher's variables tell it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rank {
    bool is_known;   /* false outside a job, when the others are 0 */
    uint32_t number; /* from 0 */
    uint32_t count;  /* of the job's ranks; 0 if the launcher does not say */
};

enum { MAX_RANKS = 1 << 24 };

/* Knows torchrun, Open MPI, MPICH and its kin, PALS, Flux and Slurm. Of nested launchers, takes the inner. */
struct rank rank_find(void);

/* A number that all the ranks of this job share. Some launchers give every job the same one. */
uint64_t rank_job_key(void);

#include "base/rank.h"

#include "base/hash.h"
#include "base/macros.h"

#include <stdlib.h>
#include <string.h>

/* Those that usually run inside the others come first. */
static const struct launcher {
    const char *rank, *count;
    bool needs_count; /* the rank's variable alone proves nothing */
    const char *job[4];
} launchers[] = {
    {"RANK",
     "WORLD_SIZE",
     true,
     {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_PORT", "SLURM_JOB_ID"}},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false, {"PMIX_NAMESPACE"}},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false, {"SLURM_JOB_ID", "PBS_JOBID"}},
    {"PMI_RANK", "PMI_SIZE", true, {"PMI_JOBID", "I_MPI_HYDRA_UUID", "SLURM_JOB_ID", "PBS_JOBID"}},
    {"PALS_RANKID", "PMI_SIZE", false, {"PALS_APID"}},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", false, {"FLUX_JOB_ID"}},
    /* A batch script has SLURM_PROCID too, but is no step. */
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true, {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
    {"PMIX_RANK", "PMIX_SIZE", false, {"PMIX_NAMESPACE"}},
    {"MPI_RANKID", "MPI_NRANKS"},
    {"MPI_RANK", "MPI_SIZE"},
};

static bool read_number(const char *name, uint32_t *number)
{
    const char *text = getenv(name);
    if (!text || !*text || text[strspn(text, "0123456789")] || strlen(text) > 9)
        return false;
    *number = (uint32_t)strtoul(text, NULL, 10);
    return *number <= MAX_RANKS;
}

static const struct launcher *find_launcher(struct rank *rank)
{
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers);
         launcher++) {
        uint32_t number, count;
        const bool has_count = read_number(launcher->count, &count);
        if (read_number(launcher->rank, &number) && (has_count ? number < count : !launcher->needs_count)) {
            *rank = (struct rank){true, number, has_count ? count : 0};
            return launcher;
        }
    }
    *rank = (struct rank){0};
    return NULL;
}

struct rank rank_find(void)
{
    struct rank rank;
    find_launcher(&rank);
    return rank;
}

uint64_t rank_job_key(void)
{
    struct rank rank;
    const struct launcher *launcher = find_launcher(&rank);
    uint64_t key = rank.count;
    for (size_t i = 0; launcher && i < COUNT_OF(launcher->job) && launcher->job[i]; i++) {
        const char *value = getenv(launcher->job[i]) ?: "";
        key = hash_bytes(value, strlen(value), key);
    }
    return key;
}

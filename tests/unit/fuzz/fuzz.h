/* Seeded fuzzing in rounds. A round that crashes, fails or hangs leaves its input in a folder that is named
 * after its seed, and FUZZ_SEED=that FUZZ_ROUNDS=1 repeats it. */
#pragma once

#include "unit.h"

#include <stdbool.h>

struct fuzz {
    uint64_t seed;
    char folder[512]; /* empty when the round begins */
    char path[1024];  /* of the file that was saved last */
};

/* Gives whether the parser accepted the round's input. */
typedef bool fuzz_target(struct fuzz *fuzz);

/* Runs FUZZ_ROUNDS rounds for each unit of `weight`, and requires that some were accepted and some not. */
void fuzz_run(fuzz_target *target, unsigned weight);

static inline uint64_t fuzz_below(struct fuzz *fuzz, uint64_t end)
{
    return end ? random_next(&fuzz->seed) % end : 0;
}

#define fuzz_choose(fuzz, array) (array)[fuzz_below(fuzz, sizeof(array) / sizeof *(array))]

/* Mostly small, or next to a power of two. */
uint64_t fuzz_number(struct fuzz *fuzz);

/* Owns its bytes, which have a NUL after them and no more room, so that a read past the end is seen. */
struct sample {
    char *bytes;
    size_t size;
};

struct sample sample_of_text(const char *text);
struct sample sample_of_file(const char *path);

/* Makes a few changes. `words` are those of the grammar, separated by bars. */
void fuzz_mutate_text(struct fuzz *fuzz, struct sample *sample, const char *words);

/* Keeps each byte in its place, and sometimes cuts the end off. */
void fuzz_mutate_binary(struct fuzz *fuzz, struct sample *sample);

/* Writes a file in the round's folder, and gives `path`. */
const char *fuzz_save(struct fuzz *fuzz, const char *name, const struct sample *sample);

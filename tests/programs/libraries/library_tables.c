/* Plays RCCL, rocDecode and rocJPEG, and rocprofiler-register between them and the SDK. The places in their
 * tables are spelled out, to check ours. Each function gives a sum of its arguments, to show that they
 * arrive. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define require(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s\n", #condition), exit(99)))
#define CALL(table, place, function) ((__typeof__(&function))(table).functions[place])

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count);

struct table {
    uint64_t size;
    void *functions[64];
};

struct unique_id {
    char bytes[128];
};

static int all_reduce(const void *send, void *receive, size_t count, int type, int op, void *comm,
                      void *stream)
{
    return (int)count + type + op + (int)(uintptr_t)stream;
}

static int init_rank(void **comm, int ranks, struct unique_id id, int rank)
{
    return ranks + id.bytes[127] + rank;
}

static const char *error_name(int code)
{
    return code == 5 ? "five" : "other";
}

static int create_reader(void **reader, const char *path)
{
    return (int)strlen(path);
}

static int decode_batched(void *handle, void **streams, int batch, const void *parameters, void *images)
{
    return batch;
}

static void hand_over(const char *name, struct table *table, size_t count)
{
    table->size = (1 + count) * sizeof(void *);
    require(rocprofiler_set_api_table(name, 10203, 0, (void *[]){table}, 1) == 0);
}

int main(void)
{
    /* A newer RCCL, with more functions than we know. */
    struct table rccl = {
        .functions = {[1] = all_reduce, [17] = init_rank, [24] = error_name, [37] = error_name}};
    hand_over("rccl", &rccl, 40);
    require(CALL(rccl, 1, all_reduce)((void *)16, (void *)32, 1000, 7, 2, (void *)48, (void *)64) == 1073);
    require(CALL(rccl, 17, init_rank)(NULL, 8, (struct unique_id){.bytes[127] = 100}, 3) == 111);
    require(!strcmp(CALL(rccl, 24, error_name)(5), "five"));
    require(rccl.functions[37] == error_name && !rccl.functions[0]);

    struct table rocdecode = {.functions = {[11] = create_reader}};
    hand_over("rocdecode", &rocdecode, 16);
    char *path = strdup("film.mp4");
    require(CALL(rocdecode, 11, create_reader)(NULL, path) == 8);
    free(path);

    /* An older rocJPEG, whose table ends before the last function. */
    struct table rocjpeg = {.functions = {[7] = decode_batched, [8] = error_name}};
    hand_over("rocjpeg", &rocjpeg, 8);
    require(CALL(rocjpeg, 7, decode_batched)(NULL, NULL, -4, NULL, NULL) == -4);
    require(rocjpeg.functions[8] == error_name);

    require(rocprofiler_set_api_table("unheard of", 1, 0, (void *[]){&rocjpeg}, 1) != 0);
    return 0;
}

#include "stand_in_nccl.h"

int ncclGetVersion(int *version)
{
    *version = VERSION;
    return 0;
}

int ncclAllReduce(const void *send, void *receive, size_t count, int type, int op, void *comm, void *stream)
{
    return VERSION + (int)count;
}

int ncclAlltoAll(const void *send, void *receive, size_t count, int type, void *comm, void *stream)
{
    return VERSION + (int)count;
}

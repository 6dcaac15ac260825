#include "stand_in_nccl.h"

#include <stdio.h>

void use(void)
{
    const int reduced = ncclAllReduce(NULL, NULL, 1, 7, 0, NULL, NULL);
    printf("got %d and %d\n", reduced, ncclAlltoAll(NULL, NULL, 2, 7, NULL, NULL));
}

int use_by_tail_call(void)
{
    return ncclAllReduce(NULL, NULL, 3, 7, 0, NULL, NULL);
}

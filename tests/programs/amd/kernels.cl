/* Built with no device library, so they use the compiler's own work-item functions. */
#define WORK_ITEM (__builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x())

__kernel void fill(__global int *values)
{
    values[WORK_ITEM] = 1;
}

/* Has local memory, and more registers than the smallest allocation. */
__kernel void reverse(__global int *values)
{
    __local volatile int tile[64];
    __asm__ volatile("" ::: "v37", "a11", "s41");
    tile[WORK_ITEM % 64] = values[WORK_ITEM];
    values[WORK_ITEM] = tile[63 - WORK_ITEM % 64];
}

/* Needs scratch memory. */
__kernel void spill(__global int *values)
{
    volatile int table[64];
    table[values[0]] = 1;
    values[WORK_ITEM] = table[values[1]];
}

/* Stands for a kernel that waits for its peer; the simulator does the waiting. */
__kernel void meet(__global int *values)
{
    values[WORK_ITEM] = 2;
}

/* Allocations, and which GPUs may touch them. A GPU address is also the CPU's, except for pinned user
 * memory. */
#include "simulator.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

struct allocation {
    LIST_ENTRY(allocation) link;
    uint64_t address, size;
    uint64_t backing; /* the CPU address of user memory, or else an offset in the memory file */
    uint64_t gpus;    /* a bit for each that has it mapped */
    uint32_t flags;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, allocation) allocations;
_Thread_local bool memory_is_for_data;

static bool is_user_memory(const struct allocation *allocation)
{
    return allocation->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR;
}

int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *arguments)
{
    static uint64_t next_offset = UINT64_C(1) << 30;
    const uint64_t huge_page = 2 << 20;
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        return -ENOMEM;
    *allocation = (struct allocation){
        .address = arguments->va_addr, .size = arguments->size, .flags = arguments->flags};
    if (memory_is_for_data &&
        !(allocation->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM)) /* code shares blocks with data */
        allocation->flags &= ~KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE;
    pthread_mutex_lock(&lock);
    if (!is_user_memory(allocation)) {
        arguments->mmap_offset = next_offset;
        next_offset += (arguments->size + huge_page - 1) / huge_page * huge_page;
    }
    allocation->backing = arguments->mmap_offset;
    LIST_INSERT_HEAD(&allocations, allocation, link);
    pthread_mutex_unlock(&lock);
    arguments->handle = (uintptr_t)allocation;
    return 0;
}

int memory_free(uint64_t handle)
{
    struct allocation *allocation = (void *)handle;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(allocation, link);
    pthread_mutex_unlock(&lock);
    if (!is_user_memory(allocation))
        fallocate(device_get()->memory_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, allocation->backing,
                  allocation->size);
    free(allocation);
    return 0;
}

int memory_set_mapped(uint64_t handle, const uint32_t *gpu_ids, uint32_t count, bool mapped)
{
    struct allocation *allocation = (void *)handle;
    uint64_t gpus = 0;
    for (uint32_t i = 0; i < count; i++)
        gpus |= UINT64_C(1) << gpu_index(gpu_ids[i]);
    pthread_mutex_lock(&lock);
    allocation->gpus = mapped ? allocation->gpus | gpus : allocation->gpus & ~gpus;
    pthread_mutex_unlock(&lock);
    /* ROCr closes device-only memory to the CPU, which here does the GPU's work. */
    if (mapped && allocation->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM)
        mprotect((void *)allocation->address, allocation->size, PROT_READ | PROT_WRITE);
    return 0;
}

/* A copy of the mapped allocation that holds the address, or one of size 0. */
static struct allocation allocation_at(uint64_t address)
{
    struct allocation found = {0};
    pthread_mutex_lock(&lock);
    for (struct allocation *each = LIST_FIRST(&allocations); each && !found.size;
         each = LIST_NEXT(each, link))
        if (each->gpus && address - each->address < each->size)
            found = *each;
    pthread_mutex_unlock(&lock);
    return found;
}

void *memory_reach(unsigned gpu, uint64_t address, uint64_t size, enum access access, const char *what)
{
    const struct allocation found = allocation_at(address);
    if (!(found.gpus >> gpu & 1))
        fault("%s at %#" PRIx64 " is not mapped on GPU %u", what, address, gpu);
    if (access == WRITE && !(found.flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE))
        fault("%s at %#" PRIx64 " is not writable", what, address);
    if (access == EXECUTE && !(found.flags & KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE))
        fault("%s at %#" PRIx64 " is not executable", what, address);
    const uint64_t offset = address - found.address, room = found.size - offset;
    if (size > room)
        memory_reach(gpu, address + room, size - room, access, what);
    return (void *)(is_user_memory(&found) ? found.backing + offset : address);
}

uint64_t memory_base(uint64_t address)
{
    return allocation_at(address).address;
}

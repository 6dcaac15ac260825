#include "stand_in.h"

#include <assert.h>
#include <string.h>

enum {
    ON_SOME_XCCS = 0x23,
    INDIRECT_BUFFER = 0x3f,
    COPY_DATA = 0x40,
    SET_SH_REG = 0x76,
    SET_UCONFIG_REG = 0x79
};

#define HEADER(opcode, length) (0xc0000000U | ((length)-2) << 16 | (opcode) << 8)
#define APPEND(commands, ...) \
    words_append(commands, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

/* The real library's objects are C++ statics, which free their memory in `exit`. */
static bool is_destroyed;

static void destroy(void)
{
    is_destroyed = true;
}

__attribute__((constructor)) static void construct(void)
{
    atexit(destroy);
}

void library_check(void)
{
    assert(!is_destroyed);
}

/* Its functions for counters also keep objects for each thread, which `exit` destroys first of all. */
static _Thread_local bool thread_has_objects, thread_has_ended;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library);

static void thread_end(void *unused)
{
    thread_has_ended = true;
}

void thread_check(void)
{
    library_check();
    assert(!thread_has_ended);
    if (!thread_has_objects)
        __cxa_thread_atexit_impl(thread_end, NULL, &is_destroyed);
    thread_has_objects = true;
}

uint32_t hsa_ven_amd_aqlprofile_version_major(void)
{
    return HSA_AQLPROFILE_VERSION_MAJOR;
}

void *holder_allocate(struct holder *holder, size_t size, uint32_t flags)
{
    void *memory = NULL;
    if (holder->allocate(&memory, size, flags, holder->data) != HSA_STATUS_SUCCESS)
        return NULL;
    return *array_push(&holder->blocks) = memory;
}

void holder_release(struct holder *holder)
{
    library_check();
    array_for_each(block, &holder->blocks)
        holder->release(*block, holder->data);
    array_free(&holder->blocks);
}

static void words_append(command_list *commands, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *array_push(commands) = words[i];
}

void register_set(command_list *commands, uint32_t number, uint32_t value)
{
    const bool is_global = number >= 0xc000;
    APPEND(commands, HEADER(is_global ? SET_UCONFIG_REG : SET_SH_REG, 3),
           number - (is_global ? 0xc000 : 0x2c00), value);
}

void register_fetch(command_list *commands, uint32_t number, void *target)
{
    enum { COUNTER_TO_MEMORY = 4 | 5 << 8 };
    APPEND(commands, HEADER(COPY_DATA, 6), COUNTER_TO_MEMORY, number, 0, (uintptr_t)target,
           (uintptr_t)target >> 32);
}

void commands_confine(command_list *commands, unsigned xcc, command_list *inner)
{
    APPEND(commands, HEADER(ON_SOME_XCCS, 2), 1U << xcc << 24 | inner->count);
    words_append(commands, inner->items, inner->count);
    array_free(inner);
}

void packet_point(packet_t *packet, command_list *commands, void *place)
{
    enum { PM4_FORMAT = 1, WORDS_LEFT = 10 };
    const uint32_t jump[] = {HEADER(INDIRECT_BUFFER, 4), (uintptr_t)place, (uintptr_t)place >> 32,
                             commands->count, WORDS_LEFT};
    memset(packet->pm4_command, 0, sizeof packet->pm4_command);
    packet->pm4_command[0] = PM4_FORMAT;
    memcpy(&packet->pm4_command[1], jump, sizeof jump);
    memcpy(place, commands->items, 4 * commands->count);
    array_free(commands);
}

void packet_build(packet_t *packet, command_list *commands, struct holder *holder)
{
    void *place = holder_allocate(holder, 4 * commands->count, FOR_GPU | FOR_HOST | NOT_COHERENT);
    assert(place);
    packet_point(packet, commands, place);
}

hsa_status_t hsa_ven_amd_aqlprofile_get_info(const hsa_ven_amd_aqlprofile_profile_t *profile,
                                             hsa_ven_amd_aqlprofile_info_type_t attribute, void *value)
{
    assert(attribute == HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD);
    command_list commands = {0};
    register_set(&commands, QUEUE_COUNTS_REGISTER, 1);
    ((hsa_ven_amd_aqlprofile_profile_t *)profile)->command_buffer.size = 4 * commands.count;
    if (profile->command_buffer.ptr)
        packet_point(value, &commands, profile->command_buffer.ptr);
    array_free(&commands);
    return HSA_STATUS_SUCCESS;
}

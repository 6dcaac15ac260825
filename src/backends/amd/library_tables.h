/* RCCL, rocDecode and rocJPEG each hand rocprofiler-register one table: its size, and then a function for
 * each of our operations, in their order. An older library's is shorter, and a newer one's longer. */
#pragma once

#include "backends/call_lists.h"

struct library_table {
    uint64_t size;
    void (*functions[])(void);
};

struct library {
    const char *registered_as;
    rocprofiler_intercept_table_t type;
    int runtime;
    enum domain domain, domain_with_arguments; /* the same where there is only one */
    size_t count;
    void (*const *wrappers)(void);
    void (**inner)(void);
};

/* For a wrapper: the function that it stands in front of, in an array called `inner`. */
#define INNER(domain, name) ((__typeof__(&traced_##name))inner[OPERATION_OF(domain, name)])
#define WRAPPER_ENTRY(domain, name, ...) [OPERATION_OF(domain, name)] = (void (*)(void))traced_##name,

/* Wants `payload` to name the type of the domain's. */
#define PLAIN_WRAPPER(domain, name, role, type, result, parameters, names, described)               \
    static type traced_##name parameters                                                            \
    {                                                                                               \
        payload traced = {sizeof traced, .args.name = {UNWRAP names}};                              \
        struct call call;                                                                           \
        const bool heard = call_enter(&call, DOMAIN_##domain, OPERATION_OF(domain, name), &traced); \
        STORE_##result INNER(domain, name) names;                                                   \
        if (heard)                                                                                  \
            call_exit(&call);                                                                       \
        GIVE_##result;                                                                              \
    }

extern const struct library rccl_library, rocdecode_library, rocjpeg_library;

DECLARE_CALLS(RCCL_API);
DECLARE_CALLS(ROCDECODE_API);
DECLARE_CALLS(ROCJPEG_API);

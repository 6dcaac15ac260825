/* Each domain's name, its three public numbers, and its operations. */
#pragma once

#include "backends/backend.h"

enum numbering { AS_CALLBACK_KIND, AS_BUFFER_KIND, AS_REQUEST_KIND, NUMBERING_COUNT };

struct domain_info {
    const char *name;
    int kinds[NUMBERING_COUNT]; /* 0 where the domain has no such service */
};

extern const struct domain_info domain_infos[DOMAIN_COUNT];

/* DOMAIN_COUNT for a kind that does not exist. */
enum domain domain_of_kind(enum numbering numbering, int kind);

/* NULL for a domain that no back end of this build serves. */
const struct operation_table *domain_operations(enum domain domain);

/* NULL for an operation that does not exist. */
const struct operation *domain_operation(enum domain domain, int operation);

/* Answers a public query for a name; either destination may be NULL. */
rocprofiler_status_t give_name(const char *text, const char **name, uint64_t *length);

/* Ends in NULL. */
extern const struct backend *const backends[];

#define for_each_backend(backend)                                                                   \
    for (const struct backend *const *backend##_at = backends, *backend; (backend = *backend##_at); \
         backend##_at++)

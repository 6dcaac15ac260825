#pragma once

#include "inject/sdk/calls.h"

/* ticket_open for a given audience. The ticket borrows the id of the call in progress, if there is one. */
void ticket_fill(struct ticket *ticket, uint16_t audience, enum domain domain, int operation);

static inline struct origin ticket_origin(struct ticket *ticket)
{
    return (struct origin){ticket->correlation, 0, ticket->thread_id, ticket->shares};
}

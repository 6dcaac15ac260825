/* The server's side of one client. It never waits for a client: what is not taken is kept, up to a limit. */
#pragma once

#include "base/array.h"
#include "sampler/protocol.h"

#include <stdbool.h>

struct connection {
    int socket;
    struct sampler_request request;
    size_t places[MAX_SAMPLED_COUNTERS]; /* of its counters in the schedule */
    bool is_ready;                       /* its request or last command has been answered */
    bool is_paused;
    bool is_ending; /* gets no more frames, and is closed once it has taken the rest */
    bool is_behind;

    ARRAY(char) rows;    /* for the next frame */
    ARRAY(char) backlog; /* whole frames, of which `sent` bytes have gone */
    size_t sent;
};

/* Takes a waiting client and its request. False if there is none. */
bool connection_accept(struct connection *connection, int listener);

/* When its socket is readable: takes a command, or else the end of its side. */
void connection_hear(struct connection *connection);

/* `values` is laid out by the schedule. */
void connection_add_row(struct connection *connection, uint64_t start, uint64_t end, const double *values);

void connection_put(struct connection *connection, enum frame_kind kind, const void *payload, size_t size);

/* Makes a frame of the rows that have been added. */
void connection_put_rows(struct connection *connection);

/* Sends what the socket will take. Gives whether something is left. */
bool connection_send(struct connection *connection);

void connection_close(struct connection *connection);

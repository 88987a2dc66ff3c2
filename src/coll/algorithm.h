/* An algorithm is a pure function: it adds one rank's steps of one collective to a schedule. */
#ifndef HEM_COLL_ALGORITHM_H
#define HEM_COLL_ALGORITHM_H

#include "plan/schedule.h"

enum { HEM_SEND_BUFFER, HEM_RECV_BUFFER, HEM_SCRATCH_BUFFER, HEM_COLL_BUFFERS };

typedef struct {
    int buffer;
    size_t offset;
} hem_ref;

typedef struct {
    hem_schedule *schedule;
    int rank, size, root;
    size_t bytes;
    const hem_reducer *reducer;
    hem_ref send, recv; /* the same when in place */
} hem_coll;

typedef void hem_algorithm(const hem_coll *coll);

hem_algorithm hem_barrier_dissemination, hem_bcast_binomial, hem_allreduce_doubling;

void hem_coll_send(const hem_coll *coll, int peer, hem_ref from, size_t bytes);
void hem_coll_receive(const hem_coll *coll, int peer, hem_ref to, size_t bytes);
/* Stores the reduction of `with` and what the peer sends; the lower rank's value is on the left. */
void hem_coll_receive_reduce(const hem_coll *coll, int peer, hem_ref to, hem_ref with,
                             size_t bytes);
/* Nothing if the two are the same. */
void hem_coll_copy(const hem_coll *coll, hem_ref to, hem_ref from, size_t bytes);

static inline void hem_coll_next_round(const hem_coll *coll)
{
    hem_schedule_next_round(coll->schedule);
}

#endif

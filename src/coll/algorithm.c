#include "coll/algorithm.h"

static hem_place place_of(hem_ref ref)
{
    return (hem_place){.buffer = ref.buffer, .offset = (ptrdiff_t)ref.offset};
}

void hem_coll_send(const hem_coll *coll, int peer, hem_ref from, size_t bytes)
{
    hem_schedule_add(coll->schedule, HEM_STEP_SEND, peer,
                     &(hem_move){.run = bytes, .from = place_of(from)});
}

void hem_coll_receive(const hem_coll *coll, int peer, hem_ref to, size_t bytes)
{
    hem_schedule_add(coll->schedule, HEM_STEP_RECEIVE, peer,
                     &(hem_move){.run = bytes, .to = place_of(to)});
}

void hem_coll_receive_reduce(const hem_coll *coll, int peer, hem_ref to, hem_ref with, size_t bytes)
{
    hem_schedule_add(coll->schedule, HEM_STEP_RECEIVE, peer,
                     &(hem_move){.run = bytes,
                                 .to = place_of(to),
                                 .reducer = coll->reducer,
                                 .source_first = peer < coll->rank,
                                 .with = {with.buffer, (ptrdiff_t)with.offset}});
}

void hem_coll_copy(const hem_coll *coll, hem_ref to, hem_ref from, size_t bytes)
{
    if (to.buffer != from.buffer || to.offset != from.offset)
        hem_schedule_add(coll->schedule, HEM_STEP_LOCAL, 0,
                         &(hem_move){.run = bytes, .to = place_of(to), .from = place_of(from)});
}

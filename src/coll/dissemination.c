/* Barrier by dissemination: in round k a rank signals the one 2^k above it. ceil(log2 p) rounds of
   one empty transfer, for any p. */
#include "coll/algorithm.h"

void hem_barrier_dissemination(const hem_coll *coll)
{
    for (int distance = 1; distance < coll->size; distance *= 2) {
        hem_coll_send(coll, (coll->rank + distance) % coll->size, coll->send, 0);
        hem_coll_receive(coll, (coll->rank - distance + coll->size) % coll->size, coll->recv, 0);
        hem_coll_next_round(coll);
    }
}

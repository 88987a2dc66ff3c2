/* Barrier by dissemination: in round k a rank signals the one 2^k above it. L rounds of one empty
   transfer, for any p. */
#include "coll/algorithm.h"

void hem_barrier_dissemination(hem_coll coll)
{
    for (int distance = 1; distance < coll.size; distance *= 2) {
        hem_coll_send(&coll, hem_coll_around(&coll, distance), coll.send, 0);
        hem_coll_receive(&coll, hem_coll_around(&coll, -distance), coll.recv, 0);
        hem_coll_next_round(&coll);
    }
}

/* Allreduce by recursive doubling: log2 p exchanges of n bytes, with no scratch. Ranks beyond a
   power of two first fold into a neighbour and get the result from it, which adds two rounds. Both
   sides of an exchange reduce the same two values in the same order, so all get the same bits. */
#include "coll/algorithm.h"

void hem_allreduce_doubling(const hem_coll *coll)
{
    const int core = 1 << (31 - __builtin_clz((unsigned)coll->size)), pairs = coll->size - core;
    const bool paired = coll->rank < 2 * pairs;
    hem_ref partial = coll->send;
    if (paired && coll->rank % 2 == 0) {
        hem_coll_send(coll, coll->rank + 1, partial, coll->bytes);
        hem_coll_next_round(coll);
        hem_coll_receive(coll, coll->rank + 1, coll->recv, coll->bytes);
        return;
    }
    if (paired) {
        hem_coll_receive_reduce(coll, coll->rank - 1, coll->recv, partial, coll->bytes);
        hem_coll_next_round(coll);
        partial = coll->recv;
    }
    const int place = paired ? coll->rank / 2 : coll->rank - pairs;
    for (int distance = 1; distance < core; distance *= 2) {
        const int other = place ^ distance, peer = other < pairs ? 2 * other + 1 : other + pairs;
        hem_coll_send(coll, peer, partial, coll->bytes);
        hem_coll_receive_reduce(coll, peer, coll->recv, partial, coll->bytes);
        hem_coll_next_round(coll);
        partial = coll->recv;
    }
    hem_coll_copy(coll, coll->recv, partial, coll->bytes);
    if (paired)
        hem_coll_send(coll, coll->rank - 1, coll->recv, coll->bytes);
}

/* Broadcast down a binomial tree: at most ceil(log2 p) hops of n bytes, for any p. */
#include "coll/algorithm.h"

void hem_bcast_binomial(const hem_coll *coll)
{
    const int place = (coll->rank - coll->root + coll->size) % coll->size;
    int reach = 1;
    while (reach < coll->size && !(place & reach))
        reach *= 2;
    if (place != 0)
        hem_coll_receive(coll, (place - reach + coll->root) % coll->size, coll->recv, coll->bytes);
    hem_coll_next_round(coll);
    while ((reach /= 2) > 0)
        if (place + reach < coll->size)
            hem_coll_send(coll, (place + reach + coll->root) % coll->size, coll->recv, coll->bytes);
}

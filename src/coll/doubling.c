/* Recursive doubling, for short messages: in round k a rank deals with the one 2^k away.

   Allreduce: log2 p rounds of n bytes, with no scratch. Where p is no power of two, the ranks
   beyond one fold into a neighbour and get the result from it: L + 1 rounds and L n bytes. Both
   sides of an exchange reduce the same two values in the same order, so all get the same bits.
   Reduce-scatter is an allreduce of p n bytes.

   Scan: for each slice L rounds of its bytes, with a slice of scratch. An exclusive one first
   shifts the values up by a rank, which adds at most one round. */
#include "coll/algorithm.h"

void hem_allreduce_doubling(hem_coll coll)
{
    const hem_core core = hem_coll_core(&coll);
    hem_ref partial = hem_core_fold(&coll, &core, coll.recv);
    for (int distance = 1; core.acts && distance < core.size; distance *= 2) {
        const int peer = hem_core_rank(&core, core.place ^ distance);
        hem_coll_send(&coll, peer, partial, coll.bytes);
        hem_coll_receive_reduce(&coll, peer, coll.recv, partial, coll.bytes);
        hem_coll_next_round(&coll);
        partial = coll.recv;
    }
    hem_coll_copy(&coll, coll.recv, partial, coll.bytes);
    hem_core_unfold(&coll, &core);
}

void hem_reduce_scatter_doubling(hem_coll coll)
{
    hem_coll_keep_own_block(coll, hem_allreduce_doubling);
}

/* Returns where the partial result lies afterwards: never where it is being sent from. */
static hem_ref shift_up(hem_coll coll, hem_ref partial, int distance, int lowest, bool reduces)
{
    const bool sends = coll.rank + distance < coll.size;
    hem_ref next = partial;
    if (sends)
        hem_coll_send(&coll, coll.rank + distance, partial, coll.bytes);
    if (coll.rank - distance >= lowest) {
        next = sends && hem_ref_same(partial, coll.recv) ? hem_coll_scratch(&coll, coll.bytes)
                                                         : coll.recv;
        if (reduces)
            hem_coll_receive_reduce(&coll, coll.rank - distance, next, partial, coll.bytes);
        else
            hem_coll_receive(&coll, coll.rank - distance, next, coll.bytes);
    }
    hem_coll_next_round(&coll);
    return next;
}

static void scan_slice(hem_coll coll)
{
    const int lowest = coll.kind == HEM_EXSCAN;
    hem_ref partial = lowest > 0 ? shift_up(coll, coll.send, 1, 0, false) : coll.send;
    if (coll.rank < lowest)
        return;
    for (int distance = 1; distance < coll.size - lowest; distance *= 2)
        partial = shift_up(coll, partial, distance, lowest, true);
    hem_coll_copy(&coll, coll.recv, partial, coll.bytes);
}

void hem_scan_doubling(hem_coll coll)
{
    hem_coll_in_slices(coll, scan_slice);
}

/* Every block goes straight to its owner, for long blocks or few ranks. At most p - 1 blocks sent,
   and no scratch.

   In turn k, ranks whose numbers add up to k modulo p exchange blocks. That pairs them off for any
   p, and lets an alltoall work in place. Alltoall, allgather, gather and scatter take 8 turns at
   once: ceil(p / 8) rounds. Reduce-scatter takes p - 1 rounds. An alltoallv leaves out the pairs
   that have no data either way. Its ranks' rounds then differ, but all keep the order of turns. */
#include "coll/algorithm.h"

enum { TURNS_AT_ONCE = 8 };

static int peer_in_turn(const hem_coll *coll, int turn)
{
    return turn - coll->rank + (turn < coll->rank ? coll->size : 0);
}

static void begin_turn(const hem_coll *coll, int turn)
{
    if (turn % TURNS_AT_ONCE == 0)
        hem_coll_next_round(coll);
}

/* Also allgather, in which every rank is sent the same block. */
void hem_alltoall_pairwise(hem_coll coll)
{
    const bool sparse = coll.varied && coll.kind == HEM_ALLTOALL;
    for (int turn = 0, taken = 0; turn < coll.size; turn++) {
        const int peer = peer_in_turn(&coll, turn);
        const hem_span in = hem_coll_block(&coll, coll.recv_spans, peer);
        const hem_span out = coll.kind == HEM_ALLGATHER
                                 ? (hem_span){0, coll.bytes}
                                 : hem_coll_block(&coll, coll.send_spans, peer);
        const hem_ref from = hem_ref_at(coll.send, out.offset),
                      to = hem_ref_at(coll.recv, in.offset);
        if (sparse && peer != coll.rank && in.bytes == 0 && out.bytes == 0)
            continue;
        begin_turn(&coll, taken++);
        if (peer == coll.rank) {
            hem_coll_copy(&coll, to, from, in.bytes);
        } else {
            hem_coll_send(&coll, peer, from, out.bytes);
            hem_coll_receive(&coll, peer, to, in.bytes);
        }
    }
}

void hem_gather_pairwise(hem_coll coll)
{
    if (coll.rank != coll.root)
        hem_coll_send(&coll, coll.root, coll.send, coll.bytes);
    for (int peer = 0; coll.rank == coll.root && peer < coll.size; peer++) {
        const hem_span block = hem_coll_block(&coll, coll.recv_spans, peer);
        begin_turn(&coll, peer);
        if (peer == coll.rank)
            hem_coll_copy(&coll, hem_ref_at(coll.recv, block.offset), coll.send, block.bytes);
        else
            hem_coll_receive(&coll, peer, hem_ref_at(coll.recv, block.offset), block.bytes);
    }
}

void hem_scatter_pairwise(hem_coll coll)
{
    if (coll.rank != coll.root)
        hem_coll_receive(&coll, coll.root, coll.recv, coll.bytes);
    for (int peer = 0; coll.rank == coll.root && peer < coll.size; peer++) {
        const hem_span block = hem_coll_block(&coll, coll.send_spans, peer);
        begin_turn(&coll, peer);
        if (peer == coll.rank)
            hem_coll_copy(&coll, coll.recv, hem_ref_at(coll.send, block.offset), block.bytes);
        else
            hem_coll_send(&coll, peer, hem_ref_at(coll.send, block.offset), block.bytes);
    }
}

/* Returns where this rank's partial result lies afterwards. */
static hem_ref trade(const hem_coll *coll, int peer, hem_ref partial)
{
    if (peer < 0 || peer >= coll->size || peer == coll->rank)
        return partial;
    const hem_span theirs = hem_coll_block(coll, coll->recv_spans, peer);
    hem_coll_send(coll, peer, hem_ref_at(coll->send, theirs.offset), theirs.bytes);
    hem_coll_receive_reduce(coll, peer, coll->recv, partial, coll->bytes);
    return coll->recv;
}

/* Where order matters a rank works outwards from itself, with up to two peers in a round. */
void hem_reduce_scatter_pairwise(hem_coll coll)
{
    hem_ref partial =
        hem_ref_at(coll.send, hem_coll_block(&coll, coll.recv_spans, coll.rank).offset);
    for (int turn = 0; turn < coll.size; turn++) {
        if (coll.reducer->ordered)
            partial = trade(&coll, coll.rank + turn, trade(&coll, coll.rank - turn, partial));
        else
            partial = trade(&coll, peer_in_turn(&coll, turn), partial);
        hem_coll_next_round(&coll);
    }
    hem_coll_copy(&coll, coll.recv, partial, coll.bytes);
}

/* Bruck's algorithms: L rounds for any p.

   Allgather: a rank passes all the blocks that it has to the one 2^k below it. p - 1 blocks sent,
   and no scratch, since every block lands in its final place.

   Reduce-scatter is the same backwards, with p blocks of scratch, for an operator that commutes.
   Allreduce is both on p pieces of the vector: 2 L rounds and the least bytes, 2 n (p - 1) / p,
   rounding aside. Broadcast has a binomial scatter for the first half, and reduce a gather for the
   second, with a slice of scratch.

   Alltoall: a block travels 2^k ranks up for each bit k of the distance to its owner. At most p / 2
   blocks sent in a round, and 1.5 p blocks of scratch. */
#include "coll/algorithm.h"

static void transfer(const hem_coll *coll, hem_step_kind kind, int peer, hem_span span)
{
    if (kind == HEM_STEP_SEND)
        hem_coll_send(coll, peer, hem_ref_at(coll->recv, span.offset), span.bytes);
    else
        hem_coll_receive(coll, peer, hem_ref_at(coll->recv, span.offset), span.bytes);
}

/* Blocks that follow each other in memory become one step. */
static void transfer_blocks(const hem_coll *coll, hem_step_kind kind, int peer, int first,
                            int count)
{
    hem_span run = {0};
    for (int i = 0; i < count; i++) {
        const hem_span block = hem_coll_block(coll, coll->recv_spans, (first + i) % coll->size);
        if (block.bytes == 0 || (run.bytes > 0 && block.offset == run.offset + run.bytes)) {
            run.bytes += block.bytes;
            continue;
        }
        if (run.bytes > 0)
            transfer(coll, kind, peer, run);
        run = block;
    }
    transfer(coll, kind, peer, run);
}

/* The root of a broadcast has every block, and its buffer is only read. */
void hem_allgather_bruck(hem_coll coll)
{
    const int root = coll.kind == HEM_BCAST ? coll.root : -1;
    const hem_span own = hem_coll_block(&coll, coll.recv_spans, coll.rank);
    hem_coll_copy(&coll, hem_ref_at(coll.recv, own.offset), coll.send, own.bytes);
    for (int distance = 1; distance < coll.size; distance *= 2) {
        const int count = HEM_LESSER(distance, coll.size - distance);
        const int below = hem_coll_around(&coll, -distance),
                  above = hem_coll_around(&coll, distance);
        if (below != root && distance == 1)
            hem_coll_send(&coll, below, coll.send, own.bytes);
        else if (below != root)
            transfer_blocks(&coll, HEM_STEP_SEND, below, coll.rank, count);
        if (coll.rank != root)
            transfer_blocks(&coll, HEM_STEP_RECEIVE, above, above, count);
        hem_coll_next_round(&coll);
    }
}

/* For so many pieces from `first` on, counted round: sends the partial results, or stores them in
   `recv`, alone or reduced with the peer's. */
static void pass_pieces(const hem_coll *coll, hem_step_kind kind, int peer, int first, int count)
{
    for (int here; count > 0; count -= here, first = 0) {
        here = HEM_LESSER(count, coll->size - first);
        const hem_span span = hem_coll_blocks(coll, first, here);
        const hem_ref from = hem_ref_at(coll->send, span.offset),
                      to = hem_ref_at(coll->recv, span.offset);
        if (kind == HEM_STEP_SEND)
            hem_coll_send(coll, peer, from, span.bytes);
        else if (kind == HEM_STEP_RECEIVE)
            hem_coll_receive_reduce(coll, peer, to, from, span.bytes);
        else
            hem_coll_copy(coll, to, from, span.bytes);
    }
}

static void reduce_pieces(hem_coll coll)
{
    int distance = 1;
    while (2 * distance < coll.size)
        distance *= 2;
    /* Those that the first round neither sends nor reduces. */
    pass_pieces(&coll, HEM_STEP_LOCAL, 0, hem_coll_around(&coll, -distance),
                2 * distance - coll.size);
    for (; distance > 0 && coll.size > 1; distance /= 2) {
        const int count = HEM_LESSER(distance, coll.size - distance);
        const int above = hem_coll_around(&coll, distance);
        pass_pieces(&coll, HEM_STEP_SEND, above, above, count);
        pass_pieces(&coll, HEM_STEP_RECEIVE, hem_coll_around(&coll, -distance), coll.rank, count);
        hem_coll_next_round(&coll);
        coll.send = coll.recv;
    }
}

void hem_reduce_scatter_bruck(hem_coll coll)
{
    hem_coll whole = coll;
    whole.recv = hem_coll_scratch(&whole, hem_coll_all_blocks(&coll));
    reduce_pieces(whole);
    hem_coll_next_round(&coll);
    const hem_span own = hem_coll_blocks(&coll, coll.rank, 1);
    hem_coll_copy(&coll, coll.recv, hem_ref_at(whole.recv, own.offset), own.bytes);
}

void hem_vector_split(hem_coll coll)
{
    (coll.kind == HEM_BCAST ? hem_scatter_pieces : reduce_pieces)(coll);
    hem_coll_next_round(&coll);
}

void hem_vector_join(hem_coll coll)
{
    coll.send = hem_ref_at(coll.recv, coll.recv_spans[coll.rank].offset);
    (coll.kind == HEM_REDUCE ? hem_gather_pieces : hem_allgather_bruck)(coll);
    hem_coll_next_round(&coll);
}

/* A broadcast, an allreduce, or a reduce for which every rank has room. */
void hem_vector_bruck(hem_coll coll)
{
    hem_span *const pieces = hem_coll_list(&coll, (size_t)coll.size, sizeof *pieces);
    if (!(coll.recv_spans = pieces))
        return;
    for (size_t rank = 0; rank < (size_t)coll.size; rank++)
        pieces[rank] = hem_coll_part(&coll, (hem_span){0, coll.bytes}, (size_t)coll.size, rank);
    hem_vector_split(coll);
    hem_vector_join(coll);
    free(pieces);
}

static void reduce_slice(hem_coll coll)
{
    if (coll.rank != coll.root)
        coll.recv = hem_coll_scratch(&coll, coll.bytes);
    hem_vector_bruck(coll);
}

void hem_reduce_bruck(hem_coll coll)
{
    hem_coll_in_slices(coll, reduce_slice);
}

/* Packs, or receives over, those of the blocks whose number has the bit `distance`. Returns their
   bytes. */
static size_t move_travellers(const hem_coll *coll, hem_step_kind kind, hem_ref blocks,
                              hem_ref packed, int distance)
{
    const size_t run = (size_t)distance * coll->bytes, all = (size_t)coll->size * coll->bytes;
    const size_t runs = (size_t)(coll->size / (2 * distance)), tail_at = (2 * runs + 1) * run;
    const size_t tail = all > tail_at ? all - tail_at : 0;
    const hem_move moves[] = {{.run = runs > 0 ? run : 0,
                               .dims = runs > 0,
                               .count = {runs},
                               .to = hem_ref_place(packed, (ptrdiff_t)run),
                               .from = hem_ref_place(hem_ref_at(blocks, run), 2 * (ptrdiff_t)run)},
                              {.run = tail,
                               .to = hem_ref_place(hem_ref_at(packed, runs * run), 0),
                               .from = hem_ref_place(hem_ref_at(blocks, tail_at), 0)}};
    for (size_t i = 0; i < HEM_LENGTH(moves); i++) {
        hem_move move = moves[i];
        if (kind == HEM_STEP_RECEIVE)
            move.to = move.from;
        hem_coll_step(coll, kind, hem_coll_around(coll, -distance), &move);
    }
    return runs * run + tail;
}

/* Copies blocks first, first + 1, ... to the places last, last - 1, ... of the result. */
static void copy_reversed(const hem_coll *coll, hem_ref blocks, int first, int last, int count)
{
    const ptrdiff_t block = (ptrdiff_t)coll->bytes;
    if (count > 0)
        hem_coll_step(
            coll, HEM_STEP_LOCAL, 0,
            &(hem_move){.run = coll->bytes,
                        .dims = 1,
                        .count = {(size_t)count},
                        .to = hem_ref_place(hem_ref_at(coll->recv, (size_t)(last * block)), -block),
                        .from = hem_ref_place(hem_ref_at(blocks, (size_t)(first * block)), block)});
}

void hem_alltoall_bruck(hem_coll coll)
{
    const size_t all = (size_t)coll.size * coll.bytes, below = (size_t)coll.rank * coll.bytes;
    const hem_ref blocks = hem_coll_scratch(&coll, all), packed = hem_coll_scratch(&coll, all / 2);
    hem_coll_copy(&coll, blocks, hem_ref_at(coll.send, below), all - below);
    hem_coll_copy(&coll, hem_ref_at(blocks, all - below), coll.send, below);
    hem_coll_next_round(&coll);
    for (int distance = 1; distance < coll.size; distance *= 2) {
        const size_t bytes = move_travellers(&coll, HEM_STEP_LOCAL, blocks, packed, distance);
        hem_coll_next_round(&coll);
        hem_coll_send(&coll, hem_coll_around(&coll, distance), packed, bytes);
        move_travellers(&coll, HEM_STEP_RECEIVE, blocks, packed, distance);
        hem_coll_next_round(&coll);
    }
    copy_reversed(&coll, blocks, 0, coll.rank, coll.rank + 1);
    copy_reversed(&coll, blocks, coll.rank + 1, coll.size - 1, coll.size - coll.rank - 1);
}

/* Pipelined rings, for long messages: a rank deals only with its two neighbours, and passes on one
   piece while it takes the next. They work alike for any p, and need an operator that commutes.

   Allgather: p - 1 rounds of one block. Allreduce: 2 (p - 1) rounds of n / p bytes, rounded up to a
   value; each piece is reduced along one way only, so all get the same bits. Broadcast and reduce
   pipeline s segments along the ring from or to the root: s + 1 rounds and n bytes, and reduce has
   two segments of scratch. A segment is n / 256 bytes, but from 32 KiB to 4 MiB.

   A scan pipelines its segments likewise from rank 0 upwards, for any operator, and takes n / 4 p
   bytes if that is more. An exclusive one has two segments of scratch. */
#include "coll/algorithm.h"

enum { SEGMENTS = 256, SHORTEST_SEGMENT = 32 << 10, LONGEST_SEGMENT = HEM_SLICE_BYTES / 2 };

typedef hem_span piece_finder(const hem_coll *coll, int owner);

static hem_span block_of(const hem_coll *coll, int owner)
{
    return hem_coll_block(coll, coll->recv_spans, owner);
}

static hem_span share_of(const hem_coll *coll, int owner)
{
    return hem_coll_part(coll, (hem_span){0, coll->bytes}, (size_t)coll->size, (size_t)owner);
}

/* Each rank begins with its own piece at `own`, and ends with all of them. */
static void circulate(const hem_coll *coll, piece_finder *piece_of, hem_ref own)
{
    hem_span out = piece_of(coll, coll->rank);
    hem_coll_copy(coll, hem_ref_at(coll->recv, out.offset), own, out.bytes);
    for (int behind = 1; behind < coll->size; behind++) {
        const hem_span in = piece_of(coll, hem_coll_around(coll, -behind));
        hem_coll_send(coll, hem_coll_around(coll, 1), own, out.bytes);
        own = hem_ref_at(coll->recv, in.offset);
        hem_coll_receive(coll, hem_coll_around(coll, -1), own, in.bytes);
        hem_coll_next_round(coll);
        out = in;
    }
}

void hem_allgather_ring(hem_coll coll)
{
    circulate(&coll, block_of, coll.send);
}

void hem_allreduce_ring(hem_coll coll)
{
    hem_span out = share_of(&coll, hem_coll_around(&coll, -1));
    hem_ref partial = hem_ref_at(coll.send, out.offset);
    for (int behind = 2; behind <= coll.size; behind++) {
        const hem_span in = share_of(&coll, hem_coll_around(&coll, -behind));
        hem_coll_send(&coll, hem_coll_around(&coll, 1), partial, out.bytes);
        partial = hem_ref_at(coll.recv, in.offset);
        hem_coll_receive_reduce(&coll, hem_coll_around(&coll, -1), partial,
                                hem_ref_at(coll.send, in.offset), in.bytes);
        hem_coll_next_round(&coll);
        out = in;
    }
    circulate(&coll, share_of, partial);
}

static size_t segment_bytes(const hem_coll *coll, size_t segments)
{
    const size_t share = HEM_GREATER(coll->bytes / segments, SHORTEST_SEGMENT);
    return HEM_LESSER(HEM_LESSER(share, LONGEST_SEGMENT) / coll->unit * coll->unit, coll->bytes);
}

void hem_bcast_ring(hem_coll coll)
{
    const int next = hem_coll_around(&coll, 1);
    const size_t segment = segment_bytes(&coll, SEGMENTS), before = coll.schedule->steps.count;
    size_t offset = 0;
    do {
        const size_t bytes = HEM_LESSER(segment, coll.bytes - offset);
        if (coll.rank != coll.root)
            hem_coll_receive(&coll, hem_coll_around(&coll, -1), hem_ref_at(coll.recv, offset),
                             bytes);
        hem_coll_next_round(&coll);
        if (next != coll.root)
            hem_coll_send(&coll, next, hem_ref_at(coll.recv, offset), bytes);
        offset += bytes;
    } while (hem_coll_goes_on(&coll, before, segment, offset));
}

void hem_reduce_ring(hem_coll coll)
{
    const int previous = hem_coll_around(&coll, -1);
    const bool first = previous == coll.root, last = coll.rank == coll.root;
    const size_t segment = segment_bytes(&coll, SEGMENTS), before = coll.schedule->steps.count;
    const hem_ref spare = hem_coll_scratch(&coll, first || last ? 0 : 2 * segment);
    size_t offset = 0;
    do {
        const size_t bytes = HEM_LESSER(segment, coll.bytes - offset);
        const hem_ref own = hem_ref_at(coll.send, offset);
        const hem_ref sum = last ? hem_ref_at(coll.recv, offset)
                                 : hem_ref_at(spare, offset % HEM_GREATER(2 * segment, 1));
        if (!first)
            hem_coll_receive_reduce(&coll, previous, sum, own, bytes);
        else if (last)
            hem_coll_copy(&coll, sum, own, bytes);
        hem_coll_next_round(&coll);
        if (!last)
            hem_coll_send(&coll, hem_coll_around(&coll, 1), first ? own : sum, bytes);
        offset += bytes;
    } while (hem_coll_goes_on(&coll, before, segment, offset));
}

/* Returns where the segment for the next rank will lie after this round and the next one's local
   moves. An exclusive scan sets its own value aside, since in place the prefix lands on it. */
static hem_ref scan_segment(const hem_coll *coll, hem_span part, hem_ref spare, hem_ref last,
                            size_t last_bytes)
{
    const bool exclusive = coll->kind == HEM_EXSCAN, sends = coll->rank < coll->size - 1;
    const size_t aside = exclusive && coll->rank > 0 && sends ? part.bytes : 0;
    const hem_ref own = hem_ref_at(coll->send, part.offset),
                  prefix = hem_ref_at(coll->recv, part.offset);
    hem_coll_copy(coll, spare, own, aside);
    hem_coll_next_round(coll);
    if (sends && part.offset > 0)
        hem_coll_send(coll, coll->rank + 1, last, last_bytes);
    if (coll->rank == 0)
        hem_coll_copy(coll, prefix, own, exclusive ? 0 : part.bytes);
    else if (exclusive)
        hem_coll_receive(coll, coll->rank - 1, prefix, part.bytes);
    else
        hem_coll_receive_reduce(coll, coll->rank - 1, prefix, own, part.bytes);
    hem_coll_next_round(coll);
    hem_coll_reduce(coll, spare, prefix, spare, aside);
    return coll->rank == 0 ? own : exclusive ? spare : prefix;
}

void hem_scan_ring(hem_coll coll)
{
    enum { MOST_STEPS = 4 }; /* for a segment */
    const size_t segment = segment_bytes(&coll, HEM_LESSER(4 * (size_t)coll.size, SEGMENTS));
    const hem_ref spare = hem_coll_scratch(&coll, coll.kind == HEM_EXSCAN ? 2 * segment : 0);
    if (!hem_schedule_expect(coll.schedule, MOST_STEPS * (coll.bytes / HEM_GREATER(segment, 1))))
        return;
    hem_span part = {0};
    hem_ref last = coll.send;
    do {
        part.bytes = HEM_LESSER(segment, coll.bytes - part.offset);
        last =
            scan_segment(&coll, part, hem_ref_at(spare, part.offset % HEM_GREATER(2 * segment, 1)),
                         last, segment);
        part.offset += part.bytes;
    } while (part.offset < coll.bytes);
    hem_coll_next_round(&coll);
    if (coll.rank < coll.size - 1)
        hem_coll_send(&coll, coll.rank + 1, last, part.bytes);
}

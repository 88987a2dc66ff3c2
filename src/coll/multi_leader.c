/* Long collectives on N nodes. Every rank leads for a part of the data, so all of a node's adapters
   are used, and a node sends no byte twice. The operator must commute.

   A vector is cut into as many stripes as the largest node has ranks, and a rank takes a run of
   them. Bruck's two halves inside the node enclose the same between nodes, for each stripe. A node
   sends less than 2 n; in an allreduce 2 n (N - 1) / N, which is the least possible. Reduce works
   slice by slice, with a slice of scratch.

   Blocks go round a ring of the nodes, a node's worth at a time, and the k-th block of each passes
   through the k-th ranks, counted round. A node sends and receives all blocks but one node's.
   Reduce-scatter has two slices of scratch. */
#include "coll/stage.h"

/* Shorter stripes would only multiply the messages. */
enum { SHORTEST_STRIPE = 4096 };

static int count_stripes(const hem_coll *coll)
{
    const size_t most = (size_t)coll->nodes->most;
    return (int)(coll->forced == HEM_ALGORITHM_MULTI_LEADER
                     ? most
                     : HEM_LESSER(most, coll->bytes / SHORTEST_STRIPE + 1));
}

/* Spread over the node, and so over its sockets. */
static int leader_of(int stripe, int stripes, int ranks)
{
    return (int)((int64_t)stripe * ranks / stripes);
}

static hem_span stripe_of(const hem_coll *coll, int stripe)
{
    return hem_coll_part(coll, (hem_span){0, coll->bytes}, (size_t)count_stripes(coll),
                         (size_t)stripe);
}

static void share_out_stripes(const hem_coll *coll, hem_span *spans, int ranks)
{
    const int stripes = count_stripes(coll);
    for (int stripe = 0; stripe < stripes; stripe++)
        spans[leader_of(stripe, stripes, ranks)].bytes += stripe_of(coll, stripe).bytes;
    for (int rank = 1; rank < ranks; rank++)
        spans[rank].offset = spans[rank - 1].offset + spans[rank - 1].bytes;
}

/* A rank's stripes take the same rounds. One after another, they would hold up the neighbouring
   stripes' ranks on nodes of other sizes, and those the next. */
static void cross_nodes(hem_coll coll, const hem_coll *node, int *leaders)
{
    const int stripes = count_stripes(&coll);
    const unsigned first_round = coll.schedule->round;
    for (int stripe = 0; stripe < stripes; stripe++) {
        if (leader_of(stripe, stripes, node->size) != node->rank)
            continue;
        for (int other = 0; other < (int)coll.nodes->lowest.count; other++)
            leaders[other] = hem_nodes_rank(
                coll.nodes, other, leader_of(stripe, stripes, hem_nodes_size(coll.nodes, other)));
        const hem_span part = stripe_of(&coll, stripe);
        hem_coll stage = hem_stage_among(coll, leaders);
        stage.send = stage.recv = hem_ref_at(coll.recv, part.offset);
        stage.bytes = part.bytes;
        coll.schedule->round = first_round;
        hem_vector_bruck(stage);
    }
}

/* Also a broadcast, and a slice of a reduce. */
void hem_allreduce_multi_leader(hem_coll coll)
{
    hem_coll node = hem_stage_inside(coll, coll.kind);
    hem_span *const spans = hem_coll_list(&coll, (size_t)node.size, sizeof *spans);
    int *const leaders = hem_coll_list(&coll, coll.nodes->lowest.count, sizeof *leaders);
    if (spans && leaders) {
        const bool has_root = node.root_member == coll.root;
        share_out_stripes(&coll, spans, node.size);
        node.recv_spans = spans;
        if (has_root || coll.kind != HEM_BCAST)
            hem_vector_split(node);
        else
            node.kind = HEM_ALLGATHER;
        cross_nodes(coll, &node, leaders);
        if (has_root || coll.kind != HEM_REDUCE)
            hem_vector_join(node);
    }
    free(spans);
    free(leaders);
}

static void reduce_slice(hem_coll coll)
{
    if (coll.rank != coll.root)
        coll.recv = hem_coll_scratch(&coll, coll.bytes);
    hem_allreduce_multi_leader(coll);
}

void hem_reduce_multi_leader(hem_coll coll)
{
    hem_coll_in_slices(coll, reduce_slice);
}

/* The node so many places further round the ring, from -N on. */
static int node_at(const hem_coll *coll, int distance)
{
    const int count = (int)coll->nodes->lowest.count;
    return (coll->nodes->own + distance + count) % count;
}

static int carrier(const hem_coll *coll, int distance, int block)
{
    const int node = node_at(coll, distance);
    return hem_nodes_rank(coll->nodes, node, block % hem_nodes_size(coll->nodes, node));
}

static int count_blocks(const hem_coll *coll, int behind)
{
    return hem_nodes_size(coll->nodes, node_at(coll, -behind));
}

static hem_span block_of(const hem_coll *coll, int behind, int block)
{
    return hem_coll_block(coll, coll->recv_spans,
                          hem_nodes_rank(coll->nodes, node_at(coll, -behind), block));
}

/* One round: a node's blocks go to all local ranks and to the next node, while others come. */
static void spread(const hem_coll *coll, const hem_coll *node, int behind)
{
    const bool goes_on = behind + 1 < (int)coll->nodes->lowest.count;
    for (int k = 0; k < count_blocks(coll, behind); k++) {
        const hem_span block = block_of(coll, behind, k);
        const hem_ref place = hem_ref_at(coll->recv, block.offset);
        if (k % node->size != node->rank) {
            hem_coll_receive(node, k % node->size, place, block.bytes);
            continue;
        }
        for (int peer = 0; peer < node->size; peer++)
            if (peer != node->rank)
                hem_coll_send(node, peer, place, block.bytes);
        if (goes_on)
            hem_coll_send(coll, carrier(coll, 1, k), place, block.bytes);
    }
    for (int k = node->rank; goes_on && k < count_blocks(coll, behind + 1); k += node->size) {
        const hem_span block = block_of(coll, behind + 1, k);
        hem_coll_receive(coll, carrier(coll, -1, k), hem_ref_at(coll->recv, block.offset),
                         block.bytes);
    }
}

void hem_allgather_multi_leader(hem_coll coll)
{
    const hem_coll node = hem_stage_inside(coll, HEM_ALLGATHER);
    const hem_span own = block_of(&coll, 0, node.rank);
    hem_coll_copy(&coll, hem_ref_at(coll.recv, own.offset), coll.send, own.bytes);
    for (int behind = 0; behind < (int)coll.nodes->lowest.count; behind++) {
        hem_coll_next_round(&coll);
        spread(&coll, &node, behind);
    }
}

/* A reduce-scatter of the same stretch of every block. */
typedef struct {
    hem_coll coll, node;
    hem_span stretch;
    hem_ref sums[2]; /* of this rank's blocks, for one node after another in turn */
} reduction;

static hem_span stretch_of(const reduction *work, int behind, int k)
{
    const hem_span block = block_of(&work->coll, behind, k);
    const size_t skip = HEM_LESSER(work->stretch.offset, block.bytes);
    return (hem_span){block.offset + skip, HEM_LESSER(block.bytes - skip, work->stretch.bytes)};
}

static hem_ref sum_of(const reduction *work, int behind, int k)
{
    return behind == (int)work->coll.nodes->lowest.count
               ? hem_ref_at(work->coll.recv, work->stretch.offset)
               : hem_ref_at(work->sums[behind % 2],
                            (size_t)(k / work->node.size) * work->stretch.bytes);
}

/* Passes on the last node's sums, and begins this one's from what the node before has. */
static void relay(const reduction *work, int behind)
{
    const hem_coll *const coll = &work->coll;
    const int self = work->node.rank, step = work->node.size;
    for (int k = self; behind > 1 && k < count_blocks(coll, behind - 1); k += step)
        hem_coll_send(coll, carrier(coll, 1, k), sum_of(work, behind - 1, k),
                      stretch_of(work, behind - 1, k).bytes);
    for (int k = self; k < count_blocks(coll, behind); k += step) {
        const hem_span part = stretch_of(work, behind, k);
        const hem_ref sum = sum_of(work, behind, k), own = hem_ref_at(coll->send, part.offset);
        if (behind == 1)
            hem_coll_copy(coll, sum, own, part.bytes);
        else
            hem_coll_receive_reduce(coll, carrier(coll, -1, k), sum, own, part.bytes);
    }
    hem_coll_next_round(coll);
}

/* In pairs, since a rank that reduced from all at once would take them one after another. */
static void add_local_values(const reduction *work, int behind)
{
    const hem_coll *const node = &work->node;
    const int blocks = count_blocks(&work->coll, behind);
    for (int turn = 0; turn < node->size; turn++) {
        const int peer = (turn - node->rank + node->size) % node->size;
        for (int k = peer; peer != node->rank && k < blocks; k += node->size) {
            const hem_span part = stretch_of(work, behind, k);
            hem_coll_send(node, peer, hem_ref_at(node->send, part.offset), part.bytes);
        }
        for (int k = node->rank; peer != node->rank && k < blocks; k += node->size)
            hem_coll_receive_reduce(node, peer, sum_of(work, behind, k), sum_of(work, behind, k),
                                    stretch_of(work, behind, k).bytes);
        hem_coll_next_round(node);
    }
}

void hem_reduce_scatter_multi_leader(hem_coll coll)
{
    const hem_nodes *const nodes = coll.nodes;
    reduction work = {coll, hem_stage_inside(coll, coll.kind), .stretch = {0}};
    /* From here on `coll` is the longest block, for the loop. */
    for (int rank = 0; coll.varied && rank < coll.size; rank++)
        coll.bytes = HEM_GREATER(coll.bytes, coll.recv_spans[rank].bytes);
    const size_t most_sums = (size_t)(nodes->most - 1) / (size_t)nodes->fewest + 1;
    const size_t longest = HEM_GREATER(HEM_SLICE_BYTES / most_sums / coll.unit, 1) * coll.unit;
    const size_t before = coll.schedule->steps.count;
    work.stretch.bytes = HEM_LESSER(coll.bytes, longest);
    for (size_t i = 0; i < HEM_LENGTH(work.sums); i++)
        work.sums[i] = hem_coll_scratch(&coll, most_sums * work.stretch.bytes);
    do {
        for (int behind = 1; behind <= (int)nodes->lowest.count; behind++) {
            relay(&work, behind);
            add_local_values(&work, behind);
        }
        work.stretch.offset += work.stretch.bytes;
    } while (hem_coll_goes_on(&coll, before, longest, work.stretch.offset));
}

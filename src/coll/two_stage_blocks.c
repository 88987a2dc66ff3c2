/* Two stages for collectives of short blocks, however the ranks are placed. The blocks are packed
   node by node, so that a node's travel as one. That takes at most 4 p n of scratch.

   An alltoall gives each other node to one of the node's ranks, which gathers all that goes there,
   trades it for all that comes, and hands that out: one message each way for each pair of nodes.
   With N nodes of at most m ranks it takes p n + 2 (N + m) m n of scratch.

   A scan on nodes whose ranks are not consecutive gives every leader all the values. */
#include "coll/stage.h"

typedef struct {
    hem_coll node, between;
    hem_span *spans; /* of each node's packed blocks, and then of each local rank's among those */
    hem_span own;    /* this node's */
    size_t bytes;    /* of all */
} stages;

/* The blocks from order[*next] on that follow each other in the caller's buffer. */
static hem_span next_run(const hem_coll *coll, int *next, int end)
{
    hem_span run = {0};
    for (; *next < end; ++*next) {
        const hem_span block = hem_coll_block(coll, coll->recv_spans, coll->nodes->order.at[*next]);
        if (run.bytes == 0)
            run = block;
        else if (block.bytes == 0 || block.offset == run.offset + run.bytes)
            run.bytes += block.bytes;
        else
            break;
    }
    return run;
}

/* Copies the blocks of some nodes between the two orders, in a round of its own. Ranks that are
   dealt to the nodes in turn take a few strided moves. */
static void reorder(const hem_coll *coll, bool packs, hem_ref packed, hem_ref spread,
                    int first_node, int end_node)
{
    const int end = coll->nodes->first.at[end_node];
    for (int done = coll->nodes->first.at[first_node]; done < end;) {
        const hem_span run = next_run(coll, &done, end);
        size_t count = 1, stride = 0;
        for (int next = done; next < end; done = next, count++) {
            const hem_span other = next_run(coll, &next, end);
            stride = count == 1 ? other.offset - run.offset : stride;
            if (other.bytes != run.bytes || other.offset != run.offset + count * stride)
                break;
        }
        const hem_place dense = hem_ref_place(packed, (ptrdiff_t)run.bytes);
        const hem_place apart = hem_ref_place(hem_ref_at(spread, run.offset), (ptrdiff_t)stride);
        if (run.bytes > 0 && !hem_ref_same(packed, hem_ref_at(spread, run.offset)))
            hem_coll_step(coll, HEM_STEP_LOCAL, 0,
                          &(hem_move){.run = run.bytes,
                                      .dims = 1,
                                      .count = {count},
                                      .to = packs ? dense : apart,
                                      .from = packs ? apart : dense});
        packed.offset += count * run.bytes;
    }
    hem_coll_next_round(coll);
}

static void pack(const hem_coll *coll, hem_ref packed, hem_ref spread)
{
    reorder(coll, true, packed, spread, 0, (int)coll->nodes->lowest.count);
}

static void unpack(const hem_coll *coll, hem_ref packed, hem_ref spread)
{
    reorder(coll, false, packed, spread, 0, (int)coll->nodes->lowest.count);
}

/* The buffer itself, if it is packed already. */
static hem_ref room_to_pack(hem_coll *coll, hem_ref buffer)
{
    return coll->nodes->consecutive && !coll->varied
               ? buffer
               : hem_coll_scratch(coll, hem_coll_all_blocks(coll));
}

/* False if memory ran out. Otherwise the caller frees the spans. */
static bool lay_out(const hem_coll *coll, hem_collective_kind inside, stages *both)
{
    *both = (stages){hem_stage_inside(*coll, inside), hem_stage_between(*coll), .spans = NULL};
    const int nodes = both->between.size;
    hem_span *const spans =
        hem_coll_list(coll, (size_t)nodes + (size_t)both->node.size, sizeof *spans);
    if (!(both->spans = spans))
        return false;
    for (int node = 0; node < nodes; both->bytes += spans[node++].bytes) {
        spans[node].offset = both->bytes;
        for (int local = 0; local < hem_nodes_size(coll->nodes, node); local++) {
            const int rank = hem_nodes_rank(coll->nodes, node, local);
            const size_t bytes = hem_coll_block(coll, coll->recv_spans, rank).bytes;
            if (node == coll->nodes->own)
                spans[nodes + local] = (hem_span){spans[node].bytes, bytes};
            spans[node].bytes += bytes;
        }
    }
    both->own = spans[coll->nodes->own];
    both->between.varied = true;
    both->between.recv_spans = spans;
    both->between.bytes = both->own.bytes;
    both->node.varied = coll->varied;
    both->node.send_spans = both->node.recv_spans = coll->varied ? spans + nodes : NULL;
    return true;
}

/* A gather or an allgather, as far as the leaders. */
static void collect(const hem_coll *coll, hem_collective_kind kind, hem_ref packed)
{
    stages both;
    if (!lay_out(coll, HEM_GATHER, &both))
        return;
    both.between.kind = kind;
    both.between.send = both.node.recv = hem_ref_at(packed, both.own.offset);
    both.between.recv = packed;
    hem_stage_add(both.node);
    if (hem_stage_leads(&both.node))
        (kind == HEM_GATHER ? hem_gather_pieces : hem_coll_add)(both.between);
    hem_coll_next_round(coll);
    free(both.spans);
}

static bool leads(const hem_coll *coll)
{
    const hem_coll node = hem_stage_inside(*coll, coll->kind);
    return hem_stage_leads(&node);
}

void hem_gather_two_stage(hem_coll coll)
{
    const hem_ref packed = coll.rank == coll.root ? room_to_pack(&coll, coll.recv)
                           : leads(&coll) ? hem_coll_scratch(&coll, hem_coll_all_blocks(&coll))
                                          : coll.recv;
    collect(&coll, HEM_GATHER, packed);
    if (coll.rank == coll.root)
        unpack(&coll, packed, coll.recv);
}

void hem_allgather_two_stage(hem_coll coll)
{
    const hem_ref packed = room_to_pack(&coll, coll.recv);
    collect(&coll, HEM_ALLGATHER, packed);
    hem_coll node = hem_stage_inside(coll, HEM_BCAST);
    node.recv = packed;
    node.bytes = hem_coll_all_blocks(&coll);
    hem_stage_add(node);
    unpack(&coll, packed, coll.recv);
}

/* A scatter or a reduce-scatter, from the leaders on. */
static void distribute(const hem_coll *coll, hem_ref packed)
{
    stages both;
    if (!lay_out(coll, HEM_SCATTER, &both))
        return;
    both.node.send = hem_ref_at(packed, both.own.offset);
    both.between.send = packed;
    both.between.recv = coll->kind == HEM_SCATTER ? packed : both.node.send;
    if (hem_stage_leads(&both.node))
        (coll->kind == HEM_SCATTER ? hem_scatter_pieces : hem_coll_add)(both.between);
    hem_coll_next_round(coll);
    hem_stage_add(both.node);
    free(both.spans);
}

void hem_scatter_two_stage(hem_coll coll)
{
    const hem_ref packed = coll.rank == coll.root ? room_to_pack(&coll, coll.send)
                           : leads(&coll) ? hem_coll_scratch(&coll, hem_coll_all_blocks(&coll))
                                          : coll.send;
    if (coll.rank == coll.root)
        pack(&coll, packed, coll.send);
    distribute(&coll, packed);
}

void hem_reduce_scatter_two_stage(hem_coll coll)
{
    const size_t bytes = hem_coll_all_blocks(&coll);
    const hem_ref sum = hem_coll_scratch(&coll, leads(&coll) ? bytes : 0);
    hem_coll node = hem_stage_inside(coll, HEM_REDUCE);
    node.recv = sum;
    node.bytes = bytes;
    hem_stage_add(node);
    const hem_ref packed = hem_stage_leads(&node) ? room_to_pack(&coll, sum) : sum;
    if (hem_stage_leads(&node))
        pack(&coll, packed, sum);
    distribute(&coll, packed);
}

/* Recursive doubling on one rank's array. Returns where the prefixes lie. */
static hem_ref scan_alone(const hem_coll *coll, hem_ref values, hem_ref spare)
{
    const size_t all = hem_coll_all_blocks(coll);
    for (size_t shift = coll->bytes; shift < all; shift *= 2) {
        hem_coll_copy(coll, spare, values, shift);
        hem_coll_reduce(coll, hem_ref_at(spare, shift), values, hem_ref_at(values, shift),
                        all - shift);
        hem_coll_next_round(coll);
        const hem_ref next = spare;
        spare = values;
        values = next;
    }
    return values;
}

void hem_scan_gathered(hem_coll coll)
{
    /* Each array has a block before it, from which an exclusive scan reads. */
    const size_t room = leads(&coll) ? hem_coll_all_blocks(&coll) + coll.bytes : 0;
    const hem_ref packed = hem_coll_scratch(&coll, room);
    collect(&coll, HEM_ALLGATHER, packed);
    hem_coll node = hem_stage_inside(coll, HEM_SCATTER);
    node.send = packed;
    if (hem_stage_leads(&node)) {
        const hem_ref values = hem_ref_at(hem_coll_scratch(&coll, room), coll.bytes);
        const hem_ref spare = hem_ref_at(hem_coll_scratch(&coll, room), coll.bytes);
        unpack(&coll, packed, values);
        hem_ref prefixes = scan_alone(&coll, values, spare);
        prefixes.offset -= coll.kind == HEM_EXSCAN ? coll.bytes : 0;
        reorder(&coll, true, packed, prefixes, coll.nodes->own, coll.nodes->own + 1);
    }
    if (coll.kind == HEM_EXSCAN && coll.rank == 0)
        node.recv = packed;
    hem_stage_add(node);
}

/* Of all the blocks of one rank for a node's ranks, in the packed order. */
static hem_span row_for(const hem_coll *coll, int node)
{
    return (hem_span){(size_t)coll->nodes->first.at[node] * coll->bytes,
                      (size_t)hem_nodes_size(coll->nodes, node) * coll->bytes};
}

/* A table has a row from each of the sending node's ranks. Those of one rank follow each other. */
static void fill_tables(const hem_coll *coll, const hem_coll *node, hem_ref packed, hem_ref tables)
{
    for (int other = 0; other < (int)coll->nodes->lowest.count; other++) {
        const hem_span row = row_for(coll, other);
        const int keeper = other % node->size;
        if (keeper != node->rank)
            hem_coll_send(node, keeper, hem_ref_at(packed, row.offset), row.bytes);
        for (int from = 0; keeper == node->rank && from < node->size; from++) {
            if (from == node->rank)
                hem_coll_copy(node, tables, hem_ref_at(packed, row.offset), row.bytes);
            else
                hem_coll_receive(node, from, tables, row.bytes);
            tables.offset += row.bytes;
        }
    }
    hem_coll_next_round(coll);
}

static void trade_tables(const hem_coll *coll, const hem_coll *node, hem_ref out, hem_ref in)
{
    const hem_nodes *const nodes = coll->nodes;
    for (int other = node->rank; other < (int)nodes->lowest.count; other += node->size) {
        const size_t bytes = (size_t)node->size * row_for(coll, other).bytes;
        const int peer = hem_nodes_rank(nodes, other, nodes->own % hem_nodes_size(nodes, other));
        if (other == nodes->own) {
            hem_coll_copy(coll, in, out, bytes);
        } else {
            hem_coll_send(coll, peer, out, bytes);
            hem_coll_receive(coll, peer, in, bytes);
        }
        out.offset += bytes;
        in.offset += bytes;
    }
    hem_coll_next_round(coll);
}

static void hand_out_columns(const hem_coll *coll, const hem_coll *node, hem_ref tables,
                             hem_ref packed)
{
    const size_t block = coll->bytes, width = (size_t)node->size * block;
    for (int other = 0; other < (int)coll->nodes->lowest.count; other++) {
        const hem_span row = row_for(coll, other);
        const hem_ref place = hem_ref_at(packed, row.offset);
        if (other % node->size != node->rank) {
            hem_coll_receive(node, other % node->size, place, row.bytes);
            continue;
        }
        for (int to = 0; to < node->size; to++)
            hem_coll_step(node, to == node->rank ? HEM_STEP_LOCAL : HEM_STEP_SEND, to,
                          &(hem_move){.run = block,
                                      .dims = 1,
                                      .count = {(size_t)hem_nodes_size(coll->nodes, other)},
                                      .to = hem_ref_place(place, (ptrdiff_t)block),
                                      .from = hem_ref_place(hem_ref_at(tables, (size_t)to * block),
                                                            (ptrdiff_t)width)});
        tables.offset += (size_t)node->size * row.bytes;
    }
    hem_coll_next_round(coll);
}

void hem_alltoall_two_stage(hem_coll coll)
{
    const hem_coll node = hem_stage_inside(coll, HEM_ALLTOALL);
    size_t bytes = 0;
    for (int other = node.rank; other < (int)coll.nodes->lowest.count; other += node.size)
        bytes += (size_t)node.size * row_for(&coll, other).bytes;
    const hem_ref out = hem_coll_scratch(&coll, bytes), in = hem_coll_scratch(&coll, bytes);
    const hem_ref sent = room_to_pack(&coll, coll.send);
    const hem_ref received = coll.nodes->consecutive ? coll.recv : sent;
    pack(&coll, sent, coll.send);
    fill_tables(&coll, &node, sent, out);
    trade_tables(&coll, &node, out, in);
    hand_out_columns(&coll, &node, in, received);
    unpack(&coll, received, coll.recv);
}

/* A stage inside each node and a stage between nodes, in which one rank speaks for each: the root,
   or else the lowest. Each stage is a collective that the table picks an algorithm for, and the
   cost is their sum. Between the nodes go only the bytes of one collective with a rank on each.
   Reduce works slice by slice, with one more slice of scratch, and by halving if there are several.

   Allgather, and an operator that does not commute, need each node's ranks to be consecutive. */
#include "coll/algorithm.h"

static int index_in(const int *ranks, int count, int rank)
{
    for (int i = 0; i < count; i++)
        if (ranks[i] == rank)
            return i;
    return -1;
}

/* Its root is the node's speaker. */
static hem_coll inside(hem_coll coll, hem_collective_kind kind)
{
    const hem_nodes *const nodes = coll.nodes;
    const int root = index_in(nodes->local.at, (int)nodes->local.count, coll.root);
    coll.kind = kind;
    coll.nodes = NULL;
    coll.one_node = nodes;
    coll.members = nodes->local.at;
    coll.size = (int)nodes->local.count;
    coll.rank = index_in(coll.members, coll.size, coll.rank);
    coll.root = HEM_GREATER(root, 0);
    coll.root_member = coll.members[coll.root];
    return coll;
}

static hem_coll between(hem_coll coll)
{
    const hem_nodes *const nodes = coll.nodes;
    coll.nodes = NULL;
    coll.members = nodes->lowest.at;
    coll.size = (int)nodes->lowest.count;
    coll.rank = hem_nodes_find(nodes, coll.rank);
    coll.root_member = coll.root;
    coll.root = hem_nodes_find(nodes, coll.root);
    return coll;
}

static void add_stage(hem_coll stage)
{
    hem_coll_add(stage);
    hem_coll_next_round(&stage);
}

void hem_bcast_two_stage(hem_coll coll)
{
    const hem_coll node = inside(coll, HEM_BCAST);
    if (node.rank == node.root)
        add_stage(between(coll));
    add_stage(node);
}

static void reduce_slice(hem_coll coll)
{
    hem_coll node = inside(coll, HEM_REDUCE);
    if (node.rank == node.root && coll.rank != coll.root)
        node.recv = hem_coll_scratch(&node, coll.bytes);
    add_stage(node);
    coll.send = node.recv;
    coll.scratch_taken = node.scratch_taken;
    if (node.rank == node.root)
        add_stage(between(coll));
}

void hem_reduce_two_stage(hem_coll coll)
{
    /* A ring has hundreds of steps for each slice, and the schedule would outgrow the scratch. */
    if (coll.bytes > HEM_SLICE_BYTES)
        coll.forced = HEM_ALGORITHM_HALVING;
    hem_coll_in_slices(coll, reduce_slice);
}

/* Also a barrier, whose vector is empty. */
void hem_allreduce_two_stage(hem_coll coll)
{
    const hem_coll node = inside(coll, HEM_REDUCE);
    add_stage(node);
    coll.send = coll.recv;
    if (node.rank == node.root)
        add_stage(between(coll));
    add_stage(inside(coll, HEM_BCAST));
}

static void gather_between(hem_coll coll, hem_ref node_blocks)
{
    hem_coll stage = between(coll);
    hem_span *const spans = calloc((size_t)stage.size, sizeof *spans);
    if (!spans) {
        coll.schedule->steps.failed = true;
        return;
    }
    for (int i = 0; i < stage.size; i++) {
        const int first = stage.members[i],
                  end = i + 1 < stage.size ? stage.members[i + 1] : coll.size;
        spans[i] = (hem_span){(size_t)first * coll.bytes, (size_t)(end - first) * coll.bytes};
    }
    stage.varied = true;
    stage.recv_spans = spans;
    stage.send = node_blocks;
    stage.bytes = spans[stage.rank].bytes;
    add_stage(stage);
    free(spans);
}

void hem_allgather_two_stage(hem_coll coll)
{
    hem_coll node = inside(coll, HEM_GATHER);
    node.recv = hem_ref_at(coll.recv, (size_t)node.root_member * coll.bytes);
    add_stage(node);
    if (node.rank == node.root)
        gather_between(coll, node.recv);
    node = inside(coll, HEM_BCAST);
    node.bytes = hem_coll_all_blocks(&coll);
    add_stage(node);
}

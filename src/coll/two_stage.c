/* A stage inside each node and a stage between nodes, in which one leader speaks for each. The
   table picks each stage's algorithm, and the cost is their sum. Between the nodes go only the
   bytes of one collective with a rank on each. Reduce and the scans work slice by slice, with one
   more slice of scratch, and reduce goes by halving if there are several.

   The scans, and an operator that does not commute, need each node's ranks to be consecutive. */
#include "coll/stage.h"

void hem_bcast_two_stage(hem_coll coll)
{
    const hem_coll node = hem_stage_inside(coll, HEM_BCAST);
    if (hem_stage_leads(&node))
        hem_stage_add(hem_stage_between(coll));
    hem_stage_add(node);
}

static void reduce_slice(hem_coll coll)
{
    hem_coll node = hem_stage_inside(coll, HEM_REDUCE);
    if (hem_stage_leads(&node) && coll.rank != coll.root)
        node.recv = hem_coll_scratch(&node, coll.bytes);
    hem_stage_add(node);
    coll.send = node.recv;
    coll.scratch_taken = node.scratch_taken;
    if (hem_stage_leads(&node))
        hem_stage_add(hem_stage_between(coll));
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
    const hem_coll node = hem_stage_inside(coll, HEM_REDUCE);
    hem_stage_add(node);
    coll.send = coll.recv;
    if (hem_stage_leads(&node))
        hem_stage_add(hem_stage_between(coll));
    hem_stage_add(hem_stage_inside(coll, HEM_BCAST));
}

/* Each node's last rank has its total in `carry`, and gets that of the nodes before it there. */
static void carry_between(hem_coll coll, hem_ref carry)
{
    const int count = (int)coll.nodes->lowest.count;
    int *const lasts = hem_coll_list(&coll, (size_t)count, sizeof *lasts);
    if (!lasts)
        return;
    for (int node = 0; node < count; node++)
        lasts[node] = hem_nodes_rank(coll.nodes, node, hem_nodes_size(coll.nodes, node) - 1);
    coll.kind = HEM_EXSCAN;
    coll.forced = HEM_ALGORITHM_AUTO;
    coll.send = coll.recv = carry;
    hem_stage_add(hem_stage_among(coll, lasts));
    free(lasts);
}

static void scan_slice(hem_coll coll)
{
    const hem_ref carry = hem_coll_scratch(&coll, coll.bytes);
    hem_coll node = hem_stage_inside(coll, coll.kind);
    const bool exclusive = coll.kind == HEM_EXSCAN, is_last = node.rank == node.size - 1;
    const bool has_prefix = !exclusive || node.rank > 0;
    /* In place, the scan writes over this rank's own value. */
    hem_coll_copy(&coll, carry, coll.send, is_last && exclusive ? coll.bytes : 0);
    hem_coll_next_round(&coll);
    hem_stage_add(node);
    if (is_last && !exclusive)
        hem_coll_copy(&coll, carry, coll.recv, coll.bytes);
    else if (is_last && has_prefix)
        hem_coll_reduce(&coll, carry, coll.recv, carry, coll.bytes);
    hem_coll_next_round(&coll);
    if (is_last)
        carry_between(coll, carry);
    if (coll.nodes->own == 0)
        return;
    node.kind = HEM_BCAST;
    node.forced = node.forced == HEM_ALGORITHM_DOUBLING ? HEM_ALGORITHM_HALVING : node.forced;
    node.recv = carry;
    node.root_member = node.members[node.root = node.size - 1];
    hem_stage_add(node);
    if (has_prefix)
        hem_coll_reduce(&coll, coll.recv, carry, coll.recv, coll.bytes);
    else
        hem_coll_copy(&coll, coll.recv, carry, coll.bytes);
}

void hem_scan_two_stage(hem_coll coll)
{
    /* As in a reduce, rings inside the node would make the schedule too long. */
    if (coll.bytes > HEM_SLICE_BYTES)
        coll.forced = HEM_ALGORITHM_DOUBLING;
    hem_coll_in_slices(coll, scan_slice);
}

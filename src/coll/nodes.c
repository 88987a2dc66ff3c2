#include "coll/nodes.h"

/* Consecutive ranks on one node. */
typedef struct {
    uint64_t node;
    int first;
} run;

static int compare_runs(const void *left, const void *right)
{
    const run *const a = left, *const b = right;
    return a->node != b->node ? HEM_COMPARE(a->node, b->node) : HEM_COMPARE(a->first, b->first);
}

static int compare_ranks(const void *left, const void *right)
{
    return HEM_COMPARE(*(const int *)left, *(const int *)right);
}

static int compare_members(const void *left, const void *right)
{
    const hem_member *const a = left, *const b = right;
    return a->locality != b->locality ? HEM_COMPARE(a->locality, b->locality)
                                      : HEM_COMPARE(a->rank, b->rank);
}

hem_status hem_nodes_survey(hem_nodes *nodes, int rank, int size, hem_node_finder *node_of,
                            hem_locality_finder *locality_of, const void *arg)
{
    *nodes = (hem_nodes){.node_of = node_of, .arg = arg};
    HEM_VEC(run) runs = {0};
    const uint64_t own = node_of(arg, rank);
    for (int other = 0; other < size; other++) {
        const uint64_t node = node_of(arg, other);
        if (runs.count == 0 || runs.at[runs.count - 1].node != node)
            HEM_PUSH(runs, (run){node, other});
        if (node != own)
            continue;
        const hem_member member = {locality_of(arg, other), (int)nodes->local.count};
        HEM_PUSH(nodes->by_rank, member);
        HEM_PUSH(nodes->by_locality, member);
        HEM_PUSH(nodes->local, other);
    }
    HEM_SORT(nodes->by_locality, compare_members);
    HEM_SORT(runs, compare_runs);
    HEM_EACH (next, runs)
        if (next == runs.at || next[-1].node != next->node)
            HEM_PUSH(nodes->lowest, next->first);
    HEM_SORT(nodes->lowest, compare_ranks);
    nodes->consecutive = nodes->lowest.count == runs.count;
    free(runs.at);
    return runs.failed || nodes->local.failed || nodes->lowest.failed || nodes->by_rank.failed ||
                   nodes->by_locality.failed
               ? HEM_NO_MEMORY("the list of nodes")
               : HEM_OK;
}

void hem_nodes_release(hem_nodes *nodes)
{
    free(nodes->lowest.at);
    free(nodes->local.at);
    free(nodes->by_rank.at);
    free(nodes->by_locality.at);
}

int hem_nodes_find(const hem_nodes *nodes, int rank)
{
    const uint64_t node = nodes->node_of(nodes->arg, rank);
    int index = 0;
    while (nodes->node_of(nodes->arg, nodes->lowest.at[index]) != node)
        index++;
    return index;
}

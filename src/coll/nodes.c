#include "coll/nodes.h"

#include "team/team.h"

uint64_t hem_node_in_team(const void *arg, int rank)
{
    const hem_team *const team = arg;
    return team->net->node.ranks[hem_world_rank(team, rank)].at.node;
}

int hem_sort_key_compare(const void *left, const void *right)
{
    const hem_sort_key *const a = left, *const b = right;
    return a->key != b->key ? HEM_COMPARE(a->key, b->key) : HEM_COMPARE(a->index, b->index);
}

static int compare_ranks(const void *left, const void *right)
{
    return HEM_COMPARE(*(const int *)left, *(const int *)right);
}

hem_status hem_nodes_survey(hem_nodes *nodes, int rank, int size, hem_node_finder *node_of,
                            hem_locality_finder *locality_of, const void *arg)
{
    *nodes = (hem_nodes){.node_of = node_of, .arg = arg};
    HEM_VEC(hem_sort_key) runs = {0}; /* consecutive ranks on one node: the node, and the first */
    const uint64_t own = node_of(arg, rank);
    for (int other = 0; other < size; other++) {
        const uint64_t node = node_of(arg, other);
        if (runs.count == 0 || runs.at[runs.count - 1].key != node)
            HEM_PUSH(runs, (hem_sort_key){node, other});
        if (node != own)
            continue;
        const hem_sort_key member = {locality_of(arg, other), (int)nodes->local.count};
        HEM_PUSH(nodes->by_rank, member);
        HEM_PUSH(nodes->by_locality, member);
        HEM_PUSH(nodes->local, other);
    }
    HEM_SORT(nodes->by_locality, hem_sort_key_compare);
    HEM_SORT(runs, hem_sort_key_compare);
    HEM_EACH (next, runs)
        if (next == runs.at || next[-1].key != next->key)
            HEM_PUSH(nodes->lowest, next->index);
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

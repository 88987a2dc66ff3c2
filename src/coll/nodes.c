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

/* The runs are keyed by their node's lowest rank, and sorted. */
static void list_by_node(hem_nodes *nodes, const hem_sort_key *runs, size_t count, int size)
{
    for (const hem_sort_key *run = runs; run < runs + count; run++) {
        const uint64_t node = nodes->node_of(nodes->arg, run->index);
        if (run->key == (uint64_t)run->index)
            HEM_PUSH(nodes->first, (int)nodes->order.count);
        for (int rank = run->index; rank < size && nodes->node_of(nodes->arg, rank) == node; rank++)
            HEM_PUSH(nodes->order, rank);
    }
    HEM_PUSH(nodes->first, size);
    nodes->fewest = size;
    for (int node = 0; (size_t)node + 1 < nodes->first.count; node++) {
        nodes->most = HEM_GREATER(nodes->most, hem_nodes_size(nodes, node));
        nodes->fewest = HEM_LESSER(nodes->fewest, hem_nodes_size(nodes, node));
    }
}

void hem_nodes_group(hem_sort_key *ranks, size_t count)
{
    qsort(ranks, count, sizeof *ranks, hem_sort_key_compare);
    for (size_t first = 0, i = 0; first < count; first = i)
        for (const uint64_t node = ranks[first].key; i < count && ranks[i].key == node; i++)
            ranks[i].key = (uint64_t)ranks[first].index;
    qsort(ranks, count, sizeof *ranks, hem_sort_key_compare);
}

static void find_nodes(hem_nodes *nodes, hem_sort_key *runs, size_t count, int rank, int size)
{
    hem_nodes_group(runs, count);
    for (size_t i = 0; i < count; i++)
        if (runs[i].key == (uint64_t)runs[i].index)
            HEM_PUSH(nodes->lowest, runs[i].index);
    nodes->consecutive = nodes->lowest.count == count;
    if (nodes->lowest.failed || !hem_nodes_matter(nodes, size))
        return;
    list_by_node(nodes, runs, count, size);
    nodes->own = hem_nodes_find(nodes, rank);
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
    if (runs.at && !runs.failed)
        find_nodes(nodes, runs.at, runs.count, rank, size);
    free(runs.at);
    return runs.failed || nodes->local.failed || nodes->lowest.failed || nodes->by_rank.failed ||
                   nodes->by_locality.failed || nodes->order.failed || nodes->first.failed
               ? HEM_NO_MEMORY("the list of nodes")
               : HEM_OK;
}

void hem_nodes_release(hem_nodes *nodes)
{
    free(nodes->lowest.at);
    free(nodes->local.at);
    free(nodes->order.at);
    free(nodes->first.at);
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

/* A node is a kernel and an IPC namespace, so only the library's inside can pretend. */
#include "nodes.h"

#include "team/team.h"

void nodes_pretend(hem_team *new_world, node_shape shape)
{
    for (int rank = 0; shape != REAL_NODES && rank < new_world->size; rank++) {
        const int nodes[] = {[REAL_NODES] = 0,
                             [EVEN_NODES] = rank / 2,
                             [UNEVEN_NODES] = (rank > 0) + (rank > 3),
                             [ROUND_ROBIN_NODES] = rank % (new_world->size > 6 ? 3 : 2)};
        /* All ranks write the same into the table that they share. */
        uint64_t *const node = &new_world->net->node.ranks[rank].at.node;
        *node = *node / 8 * 8 + (uint64_t)nodes[shape];
    }
}

void nodes_pretend_caches(hem_team *new_world)
{
    for (int rank = 0; rank < new_world->size; rank++)
        new_world->net->node.ranks[rank].locality =
            (hem_locality)(1 + rank / 3 % 2) << HEM_PACKAGE_LEVEL | (hem_locality)(1 + rank / 2);
}

bool nodes_same_cache(const hem_team *team, int rank, int other)
{
    return hem_node_locality(&team->net->node, hem_world_rank(team, rank)) ==
           hem_node_locality(&team->net->node, hem_world_rank(team, other));
}

bool nodes_same(const hem_team *team, int rank, int other)
{
    return team->net->node.ranks[hem_world_rank(team, rank)].at.node ==
           team->net->node.ranks[hem_world_rank(team, other)].at.node;
}

/* A node is a kernel and an IPC namespace, so only the library's inside can pretend. */
#include "nodes.h"

#include "team/team.h"

void nodes_pretend(hem_team *new_world, node_shape shape)
{
    for (int rank = 0; rank < new_world->size; rank++) {
        const int nodes[] = {[REAL_NODES] = 0,
                             [EVEN_NODES] = rank / 2,
                             [UNEVEN_NODES] = (rank > 0) + (rank > 3),
                             [ROUND_ROBIN_NODES] = rank % (new_world->size > 6 ? 3 : 2)};
        new_world->net->peers[rank].node += (uint64_t)nodes[shape];
    }
}

bool nodes_same(const hem_team *team, int rank, int other)
{
    return team->net->peers[hem_world_rank(team, rank)].node ==
           team->net->peers[hem_world_rank(team, other)].node;
}

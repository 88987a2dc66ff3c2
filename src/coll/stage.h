/* The stages of a collective on several nodes. Each is a collective of its own, on the ranks of
   this node or on one rank of each node. */
#ifndef HEM_COLL_STAGE_H
#define HEM_COLL_STAGE_H

#include "coll/algorithm.h"

/* Its root is the node's leader: the root, or else the lowest rank. It has no spans. */
hem_coll hem_stage_inside(hem_coll coll, hem_collective_kind kind);
/* Among the leaders. */
hem_coll hem_stage_between(hem_coll coll);
/* Among these ranks, one of each node in turn. */
hem_coll hem_stage_among(hem_coll coll, const int *leaders);

/* By the algorithm that the table picks. */
static inline void hem_stage_add(hem_coll stage)
{
    hem_coll_add(stage);
    hem_coll_next_round(&stage);
}

static inline bool hem_stage_leads(const hem_coll *inside)
{
    return inside->rank == inside->root;
}

#endif

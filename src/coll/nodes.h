/* How a team's ranks lie on nodes, as one rank needs to know it. */
#ifndef HEM_COLL_NODES_H
#define HEM_COLL_NODES_H

#include "base/error.h"
#include "base/vec.h"
#include "node/topology.h"

/* Equal for ranks on one node. */
typedef uint64_t hem_node_finder(const void *arg, int rank);
typedef hem_locality hem_locality_finder(const void *arg, int rank);

typedef struct {
    hem_locality locality;
    int rank; /* its index in `local` */
} hem_member;

typedef struct {
    hem_node_finder *node_of;
    const void *arg;
    HEM_VEC(int) lowest; /* each node's lowest rank, rising */
    HEM_VEC(int) local;  /* the ranks of this rank's node, rising */
    bool consecutive;    /* every node's ranks are */
    /* This node's ranks again, in two orders. */
    HEM_VEC(hem_member) by_rank, by_locality;
} hem_nodes;

/* On any result the caller ends with hem_nodes_release. */
hem_status hem_nodes_survey(hem_nodes *nodes, int rank, int size, hem_node_finder *node_of,
                            hem_locality_finder *locality_of, const void *arg);
void hem_nodes_release(hem_nodes *nodes);
/* The index in `lowest` of a rank's node. */
int hem_nodes_find(const hem_nodes *nodes, int rank);

/* True if there are several nodes, and one of them has several ranks. */
static inline bool hem_nodes_matter(const hem_nodes *nodes, int size)
{
    return nodes->lowest.count > 1 && nodes->lowest.count < (size_t)size;
}

#endif

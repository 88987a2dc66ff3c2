/* How a team's ranks lie on nodes, as one rank needs to know it. */
#ifndef HEM_COLL_NODES_H
#define HEM_COLL_NODES_H

#include "base/error.h"
#include "base/vec.h"
#include "node/topology.h"

/* Equal for ranks on one node. */
typedef uint64_t hem_node_finder(const void *arg, int rank);
typedef hem_locality hem_locality_finder(const void *arg, int rank);
hem_node_finder hem_node_in_team; /* its argument is a hem_team */

typedef struct {
    uint64_t key;
    int index;
} hem_sort_key;
/* For qsort: by key, and then by index. */
int hem_sort_key_compare(const void *left, const void *right);

typedef struct {
    hem_node_finder *node_of;
    const void *arg;
    HEM_VEC(int) lowest; /* each node's lowest rank, rising */
    HEM_VEC(int) local;  /* the ranks of this rank's node, rising */
    bool consecutive;    /* every node's ranks are */
    /* Only if the nodes matter. They are numbered as in `lowest`. */
    HEM_VEC(int) order;    /* all ranks, node by node */
    HEM_VEC(int) first;    /* where each node's begin there, and the last one's end */
    int own, most, fewest; /* this rank's node, and the ranks of the largest and the smallest */
    /* The indices of `local`, keyed by their locality, in two orders. */
    HEM_VEC(hem_sort_key) by_rank, by_locality;
} hem_nodes;

/* On any result the caller ends with hem_nodes_release. */
hem_status hem_nodes_survey(hem_nodes *nodes, int rank, int size, hem_node_finder *node_of,
                            hem_locality_finder *locality_of, const void *arg);
/* Sorts ranks by their nodes, which are the keys. Each key becomes its node's lowest rank, so that
   the order does not depend on which hosts a job gets. */
void hem_nodes_group(hem_sort_key *ranks, size_t count);
void hem_nodes_release(hem_nodes *nodes);
/* The index in `lowest` of a rank's node. */
int hem_nodes_find(const hem_nodes *nodes, int rank);

static inline int hem_nodes_size(const hem_nodes *nodes, int node)
{
    return nodes->first.at[node + 1] - nodes->first.at[node];
}

static inline int hem_nodes_rank(const hem_nodes *nodes, int node, int local)
{
    return nodes->order.at[nodes->first.at[node] + local];
}

/* True if there are several nodes, and one of them has several ranks. */
static inline bool hem_nodes_matter(const hem_nodes *nodes, int size)
{
    return nodes->lowest.count > 1 && nodes->lowest.count < (size_t)size;
}

#endif

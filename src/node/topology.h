/* Which of a node's ranks share a package, a NUMA node and an L3 cache. It follows from where they
   are bound at the start, and never from where they happen to run. */
#ifndef HEM_NODE_TOPOLOGY_H
#define HEM_NODE_TOPOLOGY_H

#include <stdbool.h>
#include <stdint.h>

/* A node with no more ranks than this has no use for its topology. */
enum { HEM_TREE_RADIX = 8 };

/* Three numbers, from the top: the package, the NUMA node and the L3 cache that hold all of a
   rank's processors, each 0 if there is none. Shifted right by a level, it is equal for ranks that
   share that level. */
typedef uint64_t hem_locality;
enum { HEM_L3_LEVEL = 0, HEM_NUMA_LEVEL = 16, HEM_PACKAGE_LEVEL = 32 };

/* The lowest and the highest processor that a thread may run on, and how many there are. */
typedef struct {
    int32_t first, last, count;
} hem_affinity;

hem_affinity hem_affinity_read(void);

static inline bool hem_affinity_same(hem_affinity a, hem_affinity b)
{
    return a.first == b.first && a.last == b.last;
}

typedef struct {
    hem_affinity affinity;
    hem_locality locality;
} hem_position;

/* Finds the localities of all the node's ranks. That can take a look at every processor, so one
   rank does it for all. They stay 0 without hwloc, if it fails, or if they could not matter. */
void hem_topology_locate(hem_position *ranks, int count);

#endif

/* Who owns what, where the caller chose the blocks. No rank holds them all: each keeps those that
   touch its block of hem's own even split, and answers for that part of the grid. */
#ifndef HEM_HALO_DIRECTORY_H
#define HEM_HALO_DIRECTORY_H

#include "halo/space.h"

/* A block as its keeper sees it: moved by a period if it touches the part across the wrap. */
typedef struct {
    int to;
    int rank, block;
    bool wrapped;
    hem_box box;
    hem_box bounds; /* of the subtree whose root it is */
} hem_entry;

/* After hem_directory_build, a k-d tree: the root of any range is its middle. */
typedef HEM_VEC(hem_entry) hem_directory;

/* Adds the entries for one of this rank's blocks, addressed to their keepers. */
hem_status hem_directory_enter(hem_directory *directory, const hem_space *space, int rank,
                               size_t block, const hem_box *box);
/* On the entries that have arrived. Refuses blocks that overlap. */
hem_status hem_directory_build(hem_directory *directory, int dims);

/* Visits the owners of a box of points in the keeper's part, each with the points that it owns. */
void hem_directory_find(const hem_directory *directory, int dims, const hem_box *points,
                        const bool *staggered,
                        void (*visit)(const hem_entry *owner, const hem_box *part, void *arg),
                        void *arg);

#endif

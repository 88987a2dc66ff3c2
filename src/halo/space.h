/* A structured grid's index space, its boxes, and its even split into one block for each rank. */
#ifndef HEM_HALO_SPACE_H
#define HEM_HALO_SPACE_H

#include "coll/nodes.h"

bool hem_box_is_empty(const hem_box *box, int dims);
/* May be empty. */
hem_box hem_box_intersect(const hem_box *a, const hem_box *b, int dims);
bool hem_boxes_meet(const hem_box *a, const hem_box *b, int dims);
/* Cuts what lies in `box` and not in `hole` into at most 2 * dims slabs, and returns their number.
   Axes are cut in the order given, so the slabs of the last are the smallest. */
size_t hem_box_subtract(const hem_box *box, const hem_box *hole, int dims, const uint8_t *order,
                        hem_box *slabs);

/* Far enough below INT64_MAX that adding ghosts and periods cannot overflow. */
#define HEM_MAX_CELLS ((int64_t)1 << 60)

typedef struct {
    int dims;
    int64_t cells[HEM_MAX_DIMS];
    bool periodic[HEM_MAX_DIMS];
    int ranks[HEM_MAX_DIMS];
    /* Blocks are numbered with the last axis fastest. Without these, rank i has block i. */
    int *block_of, *rank_of;
} hem_space;

/* Checks the options and chooses the ranks that they leave open. */
hem_status hem_space_init(hem_space *space, const hem_grid_options *options, int size);
/* Deals the blocks so that each node's form a compact brick: sets the space's two tables, alike on
   every rank. On any result the caller frees `block_of`. */
hem_status hem_bricks_deal(hem_space *space, int size, hem_node_finder *node_of, const void *arg);

void hem_space_coords_of_block(const hem_space *space, int block, int *coords);
void hem_space_coords(const hem_space *space, int rank, int *coords);
int hem_space_owner(const hem_space *space, int block);
hem_box hem_space_block(const hem_space *space, int rank);

/* A part of some box that lies in one block and one period. */
typedef struct {
    int rank;
    hem_box box;                  /* inside the grid */
    int64_t shift[HEM_MAX_DIMS];  /* add it to get back to where the part lay */
    int64_t corner[HEM_MAX_DIMS]; /* of the block */
} hem_tile;

/* Visits the tiles of a box until `visit` returns false. What lies beyond the end of an axis that
   is not periodic is left out, except for one more point where `staggered` says so, which counts to
   the last block. */
bool hem_space_tile(const hem_space *space, const hem_box *box, const bool *staggered,
                    bool (*visit)(const hem_tile *tile, void *arg), void *arg);

#endif

/* Deals a space's blocks to ranks so that the blocks of each node form a compact brick. */
#ifndef HEM_HALO_BRICKS_H
#define HEM_HALO_BRICKS_H

#include "coll/nodes.h"
#include "halo/space.h"

/* Sets the space's two tables, alike on every rank. On any result the caller frees `block_of`. */
hem_status hem_bricks_deal(hem_space *space, int size, hem_node_finder *node_of, const void *arg);

#endif

/* A rank's shared memory for slots. It is a few regions that double in size, because a region for
   each lane would use up the node's 4,096 System V ids. */
#ifndef HEM_LANE_ARENA_H
#define HEM_LANE_ARENA_H

#include "progress/net.h"
#include "ucx/region.h"

typedef struct hem_block {
    struct hem_block *next; /* while not in use */
    hem_region *region;
    size_t offset;
    unsigned order;          /* it holds 2^order bytes */
    const atomic_bool *left; /* while retired: set once the peer is done with it */
} hem_block;

enum { HEM_ARENA_ORDERS = 32 };

/* The blocks of one order that are not in use. */
typedef struct {
    hem_block *spare, *retired;
    size_t patience; /* takes that may find no spare before the retired ones are looked at again */
} hem_size_class;

typedef struct {
    hem_size_class classes[HEM_ARENA_ORDERS];
    hem_region *newest;
    size_t used;  /* of the newest region */
    size_t total; /* of all regions */
} hem_arena;

/* NULL if the arena is full. The contents are arbitrary. */
hem_block *hem_arena_take(hem_arena *arena, hem_net *net, size_t bytes);
/* The block is used again once *left is true, or at once if left is NULL. */
void hem_arena_return(hem_arena *arena, hem_block *block, const atomic_bool *left);
/* Every block has been returned. The regions go with the net. */
void hem_arena_release(hem_arena *arena);

#endif

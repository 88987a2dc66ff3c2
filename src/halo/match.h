/* Halo geometry is one idea: intersect what a rank wants with what others own. These are pure
   functions; between them, records travel to the rank that their first member names. */
#ifndef HEM_HALO_MATCH_H
#define HEM_HALO_MATCH_H

#include "halo/layout.h"
#include "plan/schedule.h"

/* A box in one block's array; start counts from the block's first cell. */
typedef struct {
    int rank, block;
    int64_t start[HEM_MAX_DIMS];
} hem_side;

/* Cells that one rank wants and one rank owns. */
typedef struct {
    int to;
    int field;
    uint8_t order[HEM_MAX_DIMS]; /* of the axes on the wire, slowest first: the wanter's own */
    hem_side wanter, owner;
    int64_t count[HEM_MAX_DIMS];
} hem_match;
typedef HEM_VEC(hem_match) hem_matches;

/* Adds this rank's ghosts of one field, addressed to both ends. */
hem_status hem_match_ghosts(hem_matches *matches, const hem_layout *layout, int field, int rank);

/* Adds a round that carries this rank's matches from their owners to their wanters. */
void hem_match_schedule(hem_matches *matches, const hem_layout *layouts, int rank,
                        hem_schedule *schedule);

#endif

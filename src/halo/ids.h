/* Unstructured grids. An id's hash names its keeper, who hears from its owner and from all who need
   it and introduces them, so no rank holds more than its share of the mesh. */
#ifndef HEM_HALO_IDS_H
#define HEM_HALO_IDS_H

#include "team/call.h"
#include "team/team.h"

#define HEM_MAX_POSITION ((int64_t)1 << 40)

/* One cell of one rank's array. */
typedef struct {
    int to, rank;
    int64_t id, position;
} hem_id_cell;
typedef HEM_VEC(hem_id_cell) hem_id_cells;

/* A cell that one rank wants and one rank owns. */
typedef struct {
    int to, wanter, owner;
    int64_t wanter_position, owner_position;
} hem_id_match;
typedef HEM_VEC(hem_id_match) hem_id_matches;

/* Checks the options. Gives their cells, addressed to their keepers, and the array's length. */
hem_status hem_ids_read(const hem_id_grid_options *options, int rank, int size, hem_id_cells *owned,
                        hem_id_cells *needed, int64_t *length);

/* Collective. Gives this rank's matches, sorted by wanter, owner and the wanter's position. With
   `all`, an id that nobody owns is an error. */
hem_status hem_ids_match(hem_team *team, hem_call call, const hem_id_cells *owned,
                         const hem_id_cells *needed, bool all, hem_id_matches *matches);

#endif

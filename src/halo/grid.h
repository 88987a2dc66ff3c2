#ifndef HEM_HALO_GRID_H
#define HEM_HALO_GRID_H

#include "halo/directory.h"
#include "halo/ids.h"
#include "halo/seams.h"

typedef enum { HEM_GRID_CARTESIAN, HEM_GRID_BOXES, HEM_GRID_IDS } hem_grid_kind;

struct hem_grid {
    hem_owned owned;
    hem_team *team;
    size_t holders;
    int64_t serial; /* counts the team's grids, so that ranks can tell whether they mean the same */
    hem_grid_kind kind;
    hem_space space;
    hem_seams seams;
    /* This rank's. With ids there is one, the whole array, on one axis. */
    HEM_VEC(hem_box) blocks;
    hem_directory directory; /* with boxes */
    hem_id_cells cells;      /* with ids: those owned, */
    hem_id_matches ghosts;   /* and those that pass between this rank and any */
};

/* Collective, also where `mine` is a failure. */
hem_status hem_grid_make(hem_team *team, hem_status mine, const hem_grid_options *options,
                         hem_grid **result);
hem_status hem_id_grid_make(hem_team *team, hem_status mine, const hem_id_grid_options *options,
                            hem_grid **result);
/* The user holds a new grid, and the last to let go frees it. A call that waits holds its grids,
   since another thread or a handler may free them meanwhile. Letting go of NULL does nothing. */
void hem_grid_hold(const hem_grid *grid);
void hem_grid_let_go(const hem_grid *grid);

/* The part of making a structured grid that needs no other rank. */
hem_status hem_grid_describe(hem_grid *grid, const hem_grid_options *options, int rank, int size);

#endif

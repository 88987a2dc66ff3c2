#ifndef HEM_HALO_GRID_H
#define HEM_HALO_GRID_H

#include "halo/space.h"
#include "team/team.h"

struct hem_grid {
    hem_owned owned;
    hem_team *team;
    int64_t serial; /* counts the team's grids, so that ranks can tell whether they mean the same */
    hem_space space;
    HEM_VEC(hem_box) blocks; /* this rank's */
};

/* Collective, also where `mine` is a failure. */
hem_status hem_grid_make(hem_team *team, hem_status mine, const hem_grid_options *options,
                         hem_grid **result);
void hem_grid_destroy(hem_grid *grid);

#endif

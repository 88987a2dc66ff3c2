#include "halo/grid.h"

#include "team/setup.h"

static void release(hem_owned *owned)
{
    hem_grid_destroy(HEM_CONTAINER(owned, hem_grid, owned));
}

void hem_grid_destroy(hem_grid *grid)
{
    hem_list_remove(&grid->owned.node);
    free(grid->blocks.at);
    free(grid);
}

static hem_status create(hem_team *team, const hem_grid_options *options, hem_grid **result)
{
    hem_grid *const grid = *result = calloc(1, sizeof *grid);
    if (!grid)
        return HEM_NO_MEMORY("a grid");
    grid->team = team;
    grid->serial = team->grids_made;
    hem_team_own(team, &grid->owned, release);
    HEM_TRY(hem_space_init(&grid->space, options, team->size));
    HEM_PUSH(grid->blocks, hem_space_block(&grid->space, team->rank));
    return grid->blocks.failed ? HEM_NO_MEMORY("a grid") : HEM_OK;
}

static hem_facts facts_of(const hem_space *space)
{
    hem_facts facts = {0};
    HEM_PUSH(facts, (hem_fact){"ndims", 0, space->dims});
    for (int axis = 0; axis < space->dims; axis++) {
        HEM_PUSH(facts, (hem_fact){"cells[%d]", axis, space->cells[axis]});
        HEM_PUSH(facts, (hem_fact){"periodic[%d]", axis, space->periodic[axis]});
    }
    for (int axis = 0; axis < space->dims; axis++)
        HEM_PUSH(facts, (hem_fact){"ranks[%d]", axis, space->ranks[axis]});
    return facts;
}

hem_status hem_grid_make(hem_team *team, hem_status mine, const hem_grid_options *options,
                         hem_grid **result)
{
    hem_grid *grid = NULL;
    team->grids_made++;
    if (mine == HEM_OK)
        mine = create(team, options, &grid);
    hem_facts facts = mine == HEM_OK ? facts_of(&grid->space) : (hem_facts){0};
    const hem_status status = hem_team_compare(team, HEM_CALL_GRID_CREATE, mine, &facts);
    if (status == HEM_OK)
        *result = grid;
    else if (grid)
        hem_grid_destroy(grid);
    return status;
}

#include "halo/grid.h"

#include "base/handle.h"
#include "team/setup.h"

#include <inttypes.h>

enum { MOST_BLOCKS = 1 << 24 };

static void destroy(hem_grid *grid)
{
    hem_list_remove(&grid->owned.node);
    free(grid->space.block_of);
    free(grid->seams.at);
    free(grid->blocks.at);
    free(grid->directory.at);
    free(grid->cells.at);
    free(grid->ghosts.at);
    hem_handle_free(grid);
}

static void release(hem_owned *owned)
{
    hem_grid *const grid = HEM_CONTAINER(owned, hem_grid, owned);
    hem_handle_outlive(grid);
    destroy(grid);
}

void hem_grid_hold(const hem_grid *grid)
{
    ((hem_grid *)grid)->holders++;
}

void hem_grid_let_go(const hem_grid *grid)
{
    if (grid && --((hem_grid *)grid)->holders == 0)
        destroy((hem_grid *)grid);
}

static hem_status create(hem_team *team, hem_status mine, hem_grid **grid)
{
    team->grids_made++;
    HEM_TRY(mine);
    if (!(*grid = hem_handle_new(team->world, sizeof **grid)))
        return HEM_NO_MEMORY("a grid");
    (*grid)->team = team;
    (*grid)->holders = 1;
    (*grid)->serial = team->grids_made;
    hem_team_own(team, &(*grid)->owned, release);
    return HEM_OK;
}

static hem_status conclude(hem_status status, hem_grid *grid, hem_grid **result)
{
    if (status == HEM_OK)
        *result = grid;
    else if (grid)
        destroy(grid);
    return status;
}

static hem_status add_block(hem_grid *grid, const hem_box *given, int rank)
{
    const hem_space *const space = &grid->space;
    const bool empty = hem_box_is_empty(given, space->dims);
    hem_box box = {0};
    for (int axis = 0; axis < space->dims; axis++) {
        const int64_t start = box.start[axis] = given->start[axis];
        const int64_t count = box.count[axis] = given->count[axis];
        if (count < 0 || (!empty && (start < 0 || count > space->cells[axis] - start)))
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "owned[%zu] has %" PRId64 " cells from %" PRId64 " on axis %d: keep it "
                            "within the grid's %" PRId64,
                            grid->blocks.count, count, start, axis, space->cells[axis]);
    }
    HEM_TRY(hem_directory_enter(&grid->directory, space, rank, grid->blocks.count, &box));
    HEM_PUSH(grid->blocks, box);
    return grid->blocks.failed ? HEM_NO_MEMORY("a grid") : HEM_OK;
}

hem_status hem_grid_describe(hem_grid *grid, const hem_grid_options *options, int rank, int size)
{
    HEM_TRY(hem_space_init(&grid->space, options, size));
    HEM_TRY(hem_seams_read(&grid->seams, &grid->space, options));
    if (options->owned_count > (options->owned ? MOST_BLOCKS : 0))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "owned_count is %zu: give that many boxes, and at most 2^24",
                        options->owned_count);
    if (options->by_node && options->owned)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "by_node is for a grid that hem splits: leave it out, or "
                                          "give no blocks of your own");
    HEM_TRY(options->by_node ? hem_bricks_deal(&grid->space, size, hem_node_in_team, grid->team)
                             : HEM_OK);
    grid->kind = options->owned ? HEM_GRID_BOXES : HEM_GRID_CARTESIAN;
    if (!options->owned)
        HEM_PUSH(grid->blocks, hem_space_block(&grid->space, rank));
    for (size_t i = 0; options->owned && i < HEM_GREATER(options->owned_count, 1); i++)
        HEM_TRY(add_block(grid, &options->owned[i], rank));
    return grid->blocks.failed ? HEM_NO_MEMORY("a grid") : HEM_OK;
}

static hem_facts facts_of(const hem_grid *grid)
{
    const hem_space *const space = &grid->space;
    hem_facts facts = {0};
    hem_facts_add(&facts, "ndims", 0, space->dims);
    hem_facts_add(&facts, "whether owned is given", 0, grid->kind == HEM_GRID_BOXES);
    hem_facts_add(&facts, "by_node", 0, space->block_of != NULL);
    for (int axis = 0; axis < space->dims; axis++) {
        hem_facts_add(&facts, "cells[%d]", axis, space->cells[axis]);
        hem_facts_add(&facts, "periodic[%d]", axis, space->periodic[axis]);
    }
    for (int axis = 0; axis < space->dims; axis++)
        hem_facts_add(&facts, "ranks[%d]", axis, space->ranks[axis]);
    hem_facts_add(&facts, "seam_count", 0, (int64_t)grid->seams.count);
    for (size_t i = 0; i < grid->seams.count; i++)
        hem_facts_add(&facts, "the digest of seam %d", (int)i, hem_seam_digest(&grid->seams.at[i]));
    return facts;
}

static hem_status share_blocks(hem_team *team, hem_grid *grid)
{
    HEM_TRY(HEM_ROUTE(team, HEM_CALL_GRID_CREATE, grid->directory));
    return hem_team_agree(team, HEM_CALL_GRID_CREATE,
                          hem_directory_build(&grid->directory, grid->space.dims));
}

hem_status hem_grid_make(hem_team *team, hem_status mine, const hem_grid_options *options,
                         hem_grid **result)
{
    hem_grid *grid = NULL;
    hem_status status = create(team, mine, &grid);
    if (status == HEM_OK)
        status = hem_grid_describe(grid, options, team->rank, team->size);
    hem_facts facts = status == HEM_OK ? facts_of(grid) : (hem_facts){0};
    status = hem_team_compare(team, HEM_CALL_GRID_CREATE, status, &facts);
    if (status == HEM_OK && grid && grid->kind == HEM_GRID_BOXES)
        status = share_blocks(team, grid);
    return conclude(status, grid, result);
}

static hem_status describe_ids(hem_grid *grid, const hem_id_grid_options *options,
                               hem_id_cells *needed)
{
    hem_box array = {0};
    grid->kind = HEM_GRID_IDS;
    grid->space.dims = 1;
    HEM_TRY(hem_ids_read(options, grid->team->rank, grid->team->size, &grid->cells, needed,
                         &array.count[0]));
    HEM_PUSH(grid->blocks, array);
    return grid->blocks.failed ? HEM_NO_MEMORY("a grid") : HEM_OK;
}

hem_status hem_id_grid_make(hem_team *team, hem_status mine, const hem_id_grid_options *options,
                            hem_grid **result)
{
    const hem_call call = HEM_CALL_ID_GRID_CREATE;
    hem_grid *grid = NULL;
    hem_id_cells needed = {0};
    hem_status status = create(team, mine, &grid);
    if (status == HEM_OK)
        status = describe_ids(grid, options, &needed);
    status = hem_team_agree(team, call, status);
    if (status == HEM_OK)
        status = hem_team_agree(
            team, call, hem_ids_match(team, call, &grid->cells, &needed, true, &grid->ghosts));
    free(needed.at);
    return conclude(status, grid, result);
}

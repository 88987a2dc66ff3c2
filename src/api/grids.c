#include "api/enter.h"
#include "base/sized.h"
#include "halo/layout.h"
#include "team/setup.h"

#include <string.h>

static hem_team *team_of(const hem_grid *grid)
{
    return grid ? grid->team : NULL;
}

static hem_status read_options(hem_struct type, const void *given, hem_grid *const *grid,
                               void *options)
{
    HEM_TRY(hem_need(given, "options"));
    HEM_TRY(hem_need(grid, "grid"));
    return hem_read_grown_struct(type, given, 0, options);
}

static const size_t FIRST_OPTIONS_BYTES = offsetof(hem_grid_options, by_node);

hem_status hem_grid_create_sized(size_t struct_size, hem_team *team,
                                 const hem_grid_options *options, hem_grid **grid)
{
    static const char call[] = "hem_grid_create";
    hem_grid_options copy;
    const hem_struct type = {"hem_grid_options", FIRST_OPTIONS_BYTES, sizeof copy, struct_size};
    const hem_status read = read_options(type, options, grid, &copy);
    const hem_status status = hem_enter(team, call, HEM_JOINS);
    return hem_leave(team, call, HEM_JOINS,
                     status == HEM_OK ? hem_grid_make(team, read, &copy, grid) : status);
}

hem_status(hem_grid_create)(hem_team *team, const hem_grid_options *options, hem_grid **grid)
{
    return hem_grid_create_sized(FIRST_OPTIONS_BYTES, team, options, grid);
}

hem_status hem_id_grid_create(hem_team *team, const hem_id_grid_options *options, hem_grid **grid)
{
    hem_id_grid_options copy;
    const hem_struct type = {"hem_id_grid_options", sizeof copy, sizeof copy, sizeof copy};
    const hem_status read = read_options(type, options, grid, &copy);
    HEM_RETURN(team, HEM_JOINS, hem_id_grid_make(team, read, &copy, grid));
}

static hem_status free_grid(hem_grid *grid)
{
    hem_grid_let_go(grid);
    return HEM_OK;
}

hem_status hem_grid_free(hem_grid *grid)
{
    HEM_RETURN_FREEING(grid, free_grid(grid));
}

hem_box hem_grid_block(const hem_grid *grid, size_t block)
{
    return grid && block < grid->blocks.count ? grid->blocks.at[block] : (hem_box){0};
}

static hem_status need_cartesian(const hem_grid *grid)
{
    if (grid->kind == HEM_GRID_CARTESIAN)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "the caller split this grid, so its ranks have no coordinates: "
                    "use a grid that hem split");
}

static hem_status ranks_of(const hem_grid *grid, int *ranks)
{
    HEM_TRY(need_cartesian(grid));
    HEM_TRY(hem_need(ranks, "ranks"));
    memcpy(ranks, grid->space.ranks, (size_t)grid->space.dims * sizeof *ranks);
    return HEM_OK;
}

hem_status hem_grid_ranks(const hem_grid *grid, int *ranks)
{
    HEM_RETURN(team_of(grid), HEM_LOCAL, ranks_of(grid, ranks));
}

static hem_status coords_of(const hem_grid *grid, int rank, int *coords)
{
    HEM_TRY(need_cartesian(grid));
    HEM_TRY(hem_need(coords, "coords"));
    HEM_TRY(hem_need_rank(grid->team, rank, "rank"));
    hem_space_coords(&grid->space, rank, coords);
    return HEM_OK;
}

hem_status hem_grid_coords(const hem_grid *grid, int rank, int *coords)
{
    HEM_RETURN(team_of(grid), HEM_LOCAL, coords_of(grid, rank, coords));
}

/* The rank `distance` away from coords along `along`. */
static hem_status rank_near(const hem_grid *grid, const int *coords, int along, int distance,
                            int *rank)
{
    const hem_space *const space = &grid->space;
    HEM_TRY(need_cartesian(grid));
    HEM_TRY(hem_need(coords, "coords"));
    HEM_TRY(hem_need(rank, "rank"));
    int found = 0;
    for (int axis = 0; axis < space->dims && found != HEM_NO_RANK; axis++) {
        const int ranks = space->ranks[axis];
        const int64_t coord = (int64_t)coords[axis] + (axis == along ? distance : 0);
        const int inside = (int)((coord % ranks + ranks) % ranks);
        found = inside == coord || space->periodic[axis] ? found * ranks + inside : HEM_NO_RANK;
    }
    *rank = found == HEM_NO_RANK ? found : hem_space_owner(space, found);
    return HEM_OK;
}

hem_status hem_grid_rank_at(const hem_grid *grid, const int *coords, int *rank)
{
    HEM_RETURN(team_of(grid), HEM_LOCAL, rank_near(grid, coords, 0, 0, rank));
}

static hem_status own_coords(const hem_grid *grid, int axis, int *coords)
{
    HEM_TRY(coords_of(grid, grid->team->rank, coords));
    if (axis < 0 || axis >= grid->space.dims)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "axis is %d: give 0 to %d", axis, grid->space.dims - 1);
    return HEM_OK;
}

static hem_status neighbor(const hem_grid *grid, int axis, int distance, int *rank)
{
    int coords[HEM_MAX_DIMS];
    HEM_TRY(own_coords(grid, axis, coords));
    return rank_near(grid, coords, axis, distance, rank);
}

hem_status hem_grid_neighbor(const hem_grid *grid, int axis, int distance, int *rank)
{
    HEM_RETURN(team_of(grid), HEM_LOCAL, neighbor(grid, axis, distance, rank));
}

static hem_status line_team(const hem_grid *grid, int axis, hem_team **line)
{
    hem_team *const team = grid->team; /* the grid may be freed while this waits */
    int coords[HEM_MAX_DIMS], first = 0, place = 0;
    hem_status status = line ? own_coords(grid, axis, coords) : hem_need(line, "line");
    if (status == HEM_OK) {
        place = coords[axis];
        status = rank_near(grid, coords, axis, -place, &first);
    }
    hem_facts facts = {0};
    hem_facts_add(&facts, "axis", 0, axis);
    HEM_TRY(hem_team_compare(team, HEM_CALL_TEAM_SPLIT, status, &facts));
    return hem_team_divide(team, HEM_OK, first, place, line);
}

hem_status hem_grid_team(const hem_grid *grid, int axis, hem_team **line)
{
    HEM_RETURN(team_of(grid), HEM_JOINS, line_team(grid, axis, line));
}

static hem_status field_parts(size_t struct_size, const hem_field *given, size_t block,
                              hem_block_parts *parts)
{
    hem_field field;
    hem_layout layout;
    HEM_TRY(hem_need(given, "field"));
    HEM_TRY(hem_need(parts, "parts"));
    HEM_TRY(hem_field_read(given, 0, struct_size, &field));
    HEM_TRY(hem_need(field.grid, "the field's grid"));
    if (field.grid->kind == HEM_GRID_IDS)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "an unstructured grid has no boxes: sort its cells by "
                                          "whether they read a needed id");
    if (block >= field.grid->blocks.count)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "block is %zu, but this rank has %zu boxes of that grid",
                        block, field.grid->blocks.count);
    HEM_TRY(hem_layout_init(&layout, &field));
    HEM_TRY(hem_layout_check_block(&layout, block));
    return hem_layout_parts(&layout, block, parts);
}

hem_status hem_field_parts_sized(size_t struct_size, const hem_field *field, size_t block,
                                 hem_block_parts *parts)
{
    return hem_report("hem_field_parts", field_parts(struct_size, field, block, parts));
}

hem_status(hem_field_parts)(const hem_field *field, size_t block, hem_block_parts *parts)
{
    return hem_field_parts_sized(HEM_FIRST_FIELD_BYTES, field, block, parts);
}

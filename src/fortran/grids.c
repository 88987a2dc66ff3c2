#include "fortran/glue.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

bool hem_f_read_split(const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
                      const CFI_cdesc_t *ranks, hem_grid_options *options)
{
    const CFI_index_t ndims = cells->dim[0].extent;
    if (ndims < 1 || ndims > HEM_MAX_DIMS)
        return hem_f_refuse("cells has %td entries: give 1 to %d", ndims, HEM_MAX_DIMS);
    options->ndims = (int)ndims;
    int64_t wraps[HEM_MAX_DIMS] = {0}, along[HEM_MAX_DIMS] = {0};
    if (!hem_f_read_axes(cells, "cells", options->ndims, options->cells) ||
        !hem_f_read_axes(periodic, "periodic", options->ndims, wraps) ||
        !hem_f_read_axes(ranks, "ranks", options->ndims, along))
        return false;
    for (int axis = 0; axis < ndims; axis++) {
        options->periodic[axis] = wraps[axis] != 0;
        options->ranks[axis] = (int)along[axis];
    }
    return true;
}

static const char *entry_at(const CFI_cdesc_t *list, CFI_index_t i, size_t column)
{
    const char *const at = (const char *)list->base_addr + i * list->dim[0].sm;
    return list->rank > 1 ? at + (CFI_index_t)column * list->dim[1].sm : at;
}

static bool read_box(const CFI_cdesc_t *first, const CFI_cdesc_t *last, size_t block,
                     const hem_grid_options *options, hem_box *box)
{
    const int ndims = options->ndims;
    int64_t from[HEM_MAX_DIMS] = {0}, to[HEM_MAX_DIMS] = {0};
    for (int axis = 0; axis < ndims; axis++) {
        from[axis] = *(const int *)entry_at(first, ndims - 1 - axis, block);
        to[axis] = *(const int *)entry_at(last, ndims - 1 - axis, block);
        if (to[axis] < from[axis])
            return true;
    }
    for (int axis = 0; axis < ndims; axis++) {
        if (from[axis] < 1 || to[axis] > options->cells[axis])
            return hem_f_refuse("the block is %" PRId64 ":%" PRId64 " on axis %d: keep it within "
                                "1:%" PRId64,
                                from[axis], to[axis], ndims - axis, options->cells[axis]);
        box->start[axis] = from[axis] - 1;
        box->count[axis] = to[axis] - from[axis] + 1;
    }
    return true;
}

static size_t columns_of(const CFI_cdesc_t *list)
{
    return list->rank < 2 ? 1 : list->dim[1].extent > 0 ? (size_t)list->dim[1].extent : 0;
}

/* A block for each column. The caller frees *boxes. */
static bool read_boxes(const CFI_cdesc_t *first, const CFI_cdesc_t *last, hem_grid_options *options,
                       hem_box **boxes)
{
    if (!first || !last)
        return first == last || hem_f_refuse("first and last go together: give both or neither");
    const size_t count = columns_of(first);
    if (first->dim[0].extent != options->ndims || last->dim[0].extent != options->ndims ||
        columns_of(last) != count)
        return hem_f_refuse("first and last do not fit: give each %d entries for every block, one "
                            "for each axis",
                            options->ndims);
    if (!(options->owned = *boxes = calloc(count ? count : 1, sizeof **boxes)))
        return hem_f_refuse("out of memory for the blocks: free some");
    options->owned_count = count;
    bool valid = true;
    for (size_t i = 0; valid && i < count; i++)
        valid = read_box(first, last, i, options, &(*boxes)[i]);
    return valid;
}

/* The caller frees *seams. */
static bool read_seams(const CFI_cdesc_t *given, hem_grid_options *options, hem_seam **seams)
{
    if (!given || given->dim[0].extent < 1)
        return true;
    options->seam_count = (size_t)given->dim[0].extent;
    if (!(options->seams = *seams = calloc(options->seam_count, sizeof **seams)))
        return hem_f_refuse("out of memory for the seams: free some");
    bool valid = true;
    for (CFI_index_t i = 0; valid && i < given->dim[0].extent; i++)
        valid = hem_f_read_seam((const void *)entry_at(given, i, 0), options->ndims, &(*seams)[i]);
    return valid;
}

void hem_f_grid_create(hem_team *const *team, const CFI_cdesc_t *cells, hem_f_grid *grid,
                       const CFI_cdesc_t *periodic, const CFI_cdesc_t *ranks,
                       const CFI_cdesc_t *first, const CFI_cdesc_t *last, bool by_node,
                       const CFI_cdesc_t *given_seams, int *stat)
{
    hem_box *boxes = NULL;
    hem_seam *seams = NULL;
    hem_grid_options options = {.struct_size = sizeof options, .by_node = by_node};
    const bool valid = hem_f_read_split(cells, periodic, ranks, &options) &&
                       read_boxes(first, last, &options, &boxes) &&
                       read_seams(given_seams, &options, &seams);
    HEM_F_JOIN(valid, hem_grid_create(*team, valid ? &options : NULL, &grid->handle));
    if (grid->handle)
        *grid = (hem_f_grid){grid->handle, options.ndims, (int)options.owned_count};
    free(boxes);
    free(seams);
}

/* Owned or needed cells. One allocation has their ids and then their positions. */
typedef struct {
    int64_t *ids, *positions;
    size_t count;
} cell_list;

/* Raises *places to the highest position. Without a list of those, they follow `before`. */
static bool read_cells(const CFI_cdesc_t *ids, const CFI_cdesc_t *positions, size_t before,
                       cell_list *cells, int *places)
{
    hem_type type = 0;
    if (!hem_f_read_type(ids, &type) || (type != HEM_I32 && type != HEM_I64))
        return hem_f_refuse("the ids have the wrong type: give integers of 32 or 64 bits");
    cells->count = ids->dim[0].extent > 0 ? (size_t)ids->dim[0].extent : 0;
    if (before + cells->count > INT_MAX)
        return hem_f_refuse("there are too many cells: give a rank at most %d", INT_MAX);
    if (!hem_f_has_entries(positions, "a list of positions", (int)cells->count, "id"))
        return false;
    if (!(cells->ids = calloc(2 * cells->count + 1, sizeof *cells->ids)))
        return hem_f_refuse("out of memory for the ids: free some");
    cells->positions = cells->ids + cells->count;
    for (int i = 0; i < (int)cells->count; i++) {
        const int place = positions ? (int)hem_f_entry(positions, i) : (int)before + i + 1;
        if (place < 1)
            return hem_f_refuse("a position is %d: count them from 1", place);
        cells->ids[i] =
            type == HEM_I32 ? hem_f_entry(ids, i) : *(const int64_t *)entry_at(ids, i, 0);
        cells->positions[i] = place - 1;
        *places = place > *places ? place : *places;
    }
    return true;
}

void hem_f_id_grid_create(hem_team *const *team, const CFI_cdesc_t *owned,
                          const CFI_cdesc_t *needed, hem_f_grid *grid,
                          const CFI_cdesc_t *owned_positions, const CFI_cdesc_t *needed_positions,
                          int *stat)
{
    cell_list own = {0}, ghosts = {0};
    int places = 0;
    const bool valid = read_cells(owned, owned_positions, 0, &own, &places) &&
                       read_cells(needed, needed_positions, own.count, &ghosts, &places);
    const hem_id_grid_options options = {.struct_size = sizeof options,
                                         .owned = own.ids,
                                         .owned_count = own.count,
                                         .needed = ghosts.ids,
                                         .needed_count = ghosts.count,
                                         .owned_positions = own.positions,
                                         .needed_positions = ghosts.positions};
    *grid = (hem_f_grid){0};
    HEM_F_JOIN(valid, hem_id_grid_create(*team, valid ? &options : NULL, &grid->handle));
    if (grid->handle)
        *grid = (hem_f_grid){grid->handle, HEM_F_UNSTRUCTURED, places};
    free(own.ids);
    free(ghosts.ids);
}

void hem_f_grid_free(hem_f_grid *grid, int *stat)
{
    const hem_status status = hem_grid_free(grid->handle);
    if (status == HEM_OK)
        *grid = (hem_f_grid){0};
    HEM_F_CALL(true, status);
}

static bool fits_grid(const hem_f_grid *grid, const CFI_cdesc_t *list, const char *name)
{
    if (!grid->handle)
        return hem_f_refuse("there is no grid: call hem_grid_create first");
    if (grid->ndims == HEM_F_UNSTRUCTURED)
        return hem_f_refuse("the grid is unstructured: give one from hem_grid_create");
    return hem_f_has_entries(list, name, grid->ndims, "axis");
}

static void write_axis(const CFI_cdesc_t *list, int axis, int64_t value)
{
    *(int *)((char *)list->base_addr + (list->dim[0].extent - 1 - axis) * list->dim[0].sm) =
        (int)value;
}

static hem_status write_block(const hem_f_grid *grid, const CFI_cdesc_t *first,
                              const CFI_cdesc_t *last)
{
    const hem_box box = hem_grid_block(grid->handle, 0);
    for (int axis = 0; axis < grid->ndims; axis++) {
        write_axis(first, axis, box.start[axis] + 1);
        write_axis(last, axis, box.start[axis] + box.count[axis]);
    }
    return HEM_OK;
}

void hem_f_grid_block(const hem_f_grid *grid, const CFI_cdesc_t *first, const CFI_cdesc_t *last,
                      int *stat)
{
    HEM_F_CALL(fits_grid(grid, first, "first") && fits_grid(grid, last, "last"),
               write_block(grid, first, last));
}

static hem_status write_axes(hem_status status, const int *values, const CFI_cdesc_t *list)
{
    for (int axis = 0; status == HEM_OK && axis < list->dim[0].extent; axis++)
        write_axis(list, axis, values[axis]);
    return status;
}

void hem_f_grid_ranks(const hem_f_grid *grid, const CFI_cdesc_t *ranks, int *stat)
{
    int values[HEM_MAX_DIMS];
    HEM_F_CALL(fits_grid(grid, ranks, "ranks"),
               write_axes(hem_grid_ranks(grid->handle, values), values, ranks));
}

void hem_f_grid_coords(const hem_f_grid *grid, int rank, const CFI_cdesc_t *coords, int *stat)
{
    int values[HEM_MAX_DIMS];
    HEM_F_CALL(fits_grid(grid, coords, "coords"),
               write_axes(hem_grid_coords(grid->handle, rank, values), values, coords));
}

void hem_f_grid_rank_at(const hem_f_grid *grid, const CFI_cdesc_t *coords, int *rank, int *stat)
{
    int values[HEM_MAX_DIMS] = {0};
    const bool valid = fits_grid(grid, coords, "coords");
    for (int i = 0; valid && i < grid->ndims; i++)
        values[grid->ndims - 1 - i] = (int)hem_f_entry(coords, i);
    HEM_F_CALL(valid, hem_grid_rank_at(grid->handle, values, rank));
}

static bool has_axis(const hem_f_grid *grid, int axis)
{
    return fits_grid(grid, NULL, NULL) &&
           ((axis >= 1 && axis <= grid->ndims) ||
            hem_f_refuse("axis is %d: give 1 to %d", axis, grid->ndims));
}

void hem_f_grid_neighbor(const hem_f_grid *grid, int axis, int distance, int *rank, int *stat)
{
    HEM_F_CALL(has_axis(grid, axis),
               hem_grid_neighbor(grid->handle, grid->ndims - axis, distance, rank));
}

void hem_f_grid_team(const hem_f_grid *grid, int axis, hem_team **line, int *stat)
{
    const bool valid = has_axis(grid, axis);
    HEM_F_JOIN(valid, hem_grid_team(grid->handle, valid ? grid->ndims - axis : -1, line));
}

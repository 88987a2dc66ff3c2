#include "fortran/glue.h"

#include <inttypes.h>

static bool read_split(const CFI_cdesc_t *cells, const CFI_cdesc_t *periodic,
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

static bool read_box(const CFI_cdesc_t *first, const CFI_cdesc_t *last,
                     const hem_grid_options *options, hem_box *box)
{
    const int ndims = options->ndims;
    if (!first != !last)
        return hem_f_refuse("first and last go together: give both or neither");
    int64_t from[HEM_MAX_DIMS] = {0}, to[HEM_MAX_DIMS] = {0};
    if (!hem_f_read_axes(first, "first", ndims, from) || !hem_f_read_axes(last, "last", ndims, to))
        return false;
    bool empty = !first;
    for (int axis = 0; axis < ndims; axis++)
        empty |= to[axis] < from[axis];
    for (int axis = 0; axis < ndims && !empty; axis++) {
        if (from[axis] < 1 || to[axis] > options->cells[axis])
            return hem_f_refuse("the block is %" PRId64 ":%" PRId64 " on axis %d: keep it within "
                                "1:%" PRId64,
                                from[axis], to[axis], ndims - axis, options->cells[axis]);
        box->start[axis] = from[axis] - 1;
        box->count[axis] = to[axis] - from[axis] + 1;
    }
    return true;
}

void hem_f_grid_create(hem_team *const *team, const CFI_cdesc_t *cells, hem_f_grid *grid,
                       const CFI_cdesc_t *periodic, const CFI_cdesc_t *ranks,
                       const CFI_cdesc_t *first, const CFI_cdesc_t *last, bool by_node, int *stat)
{
    hem_box box = {0};
    hem_grid_options options = {
        .struct_size = sizeof options, .owned = first ? &box : NULL, .by_node = by_node};
    const bool valid =
        read_split(cells, periodic, ranks, &options) && read_box(first, last, &options, &box);
    HEM_F_JOIN(valid, hem_grid_create(*team, valid ? &options : NULL, &grid->handle));
    if (grid->handle)
        grid->ndims = options.ndims;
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

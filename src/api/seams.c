/* The seams of the common grids. */
#include "api/enter.h"

#include <inttypes.h>

enum { CUBE_TILES = 6, CUBE_SEAMS = 26 };

typedef struct {
    hem_grid_options *options;
    hem_seam *list;
    size_t places;
} seam_list;

static hem_status check_axes(const seam_list *into, const int *axes, size_t count)
{
    HEM_TRY(hem_need(into->options, "options"));
    HEM_TRY(hem_need(into->list, "list"));
    const int dims = HEM_LESSER(into->options->ndims, HEM_MAX_DIMS);
    for (unsigned i = 0, taken = 0; i < count; taken |= 1U << axes[i++]) {
        if (axes[i] < 0 || axes[i] >= dims || taken >> axes[i] & 1)
            return HEM_FAIL(
                HEM_ERR_ARGUMENT,
                "an axis is %d: set ndims first, and give different axes of the grid's %d", axes[i],
                dims);
        const int64_t cells = into->options->cells[axes[i]];
        if (cells < 1 || cells > (int64_t)1 << 40)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "cells[%d] is %" PRId64 ": set it first, to at most 2^40", axes[i],
                            cells);
    }
    return HEM_OK;
}

static hem_status need_ends(const hem_grid_options *options, int axis)
{
    if (options->periodic[axis])
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "axis %d is periodic, so it has no end for a seam: leave "
                        "periodic[%d] out",
                        axis, axis);
    return HEM_OK;
}

static hem_status check_globe(const seam_list *into, int x, int y)
{
    HEM_TRY(check_axes(into, (const int[]){x, y}, 2));
    if (!into->options->periodic[x] || into->options->cells[x] % 2 != 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "axis %d goes round the globe: first make it periodic, "
                        "with an even number of cells",
                        x);
    return need_ends(into->options, y);
}

static hem_status append(const seam_list *into, const hem_seam *seams, size_t count)
{
    hem_grid_options *const options = into->options;
    if (options->seam_count > 0 && options->seams != into->list)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the options have seams in another list: give that one");
    if (options->seam_count > into->places || count > into->places - options->seam_count)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the list has %zu places: give it %zu", into->places,
                        options->seam_count + count);
    for (size_t i = 0; i < count; i++) {
        into->list[options->seam_count] = seams[i];
        into->list[options->seam_count++].struct_size = sizeof *seams;
    }
    options->seams = into->list;
    return HEM_OK;
}

static void cover(hem_seam *seam, int axis, int64_t begin, int64_t end)
{
    seam->covers[axis][0] = begin;
    seam->covers[axis][1] = end;
}

static hem_status add_fold(const seam_list *into, int x, int y, hem_pivot pivot)
{
    HEM_TRY(check_globe(into, x, y));
    if ((unsigned)pivot > HEM_PIVOT_U)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "the pivot is %d: give HEM_PIVOT_T, _F or _U",
                        (int)pivot);
    /* The first pivot. The other lies half way round. */
    const int64_t half = into->options->cells[x], at = pivot == HEM_PIVOT_T;
    const int64_t line = 2 * into->options->cells[y] - (pivot != HEM_PIVOT_F);
    hem_seam turned = {0};
    turned.flip[x] = turned.flip[y] = true;
    turned.offset[x] = 2 * at;
    turned.offset[y] = 2 * line;
    cover(&turned, y, line, line + 1);
    hem_seam seams[] = {turned, turned, turned};
    cover(&seams[0], y, line + 1, INT64_MAX);
    cover(&seams[1], x, at + half + 1, INT64_MAX);
    cover(&seams[2], x, 0, 1);
    return append(into, seams, 2 + (size_t)at);
}

hem_status hem_add_fold(hem_grid_options *options, hem_seam *list, size_t places, int x, int y,
                        hem_pivot pivot)
{
    return hem_report(__func__, add_fold(&(seam_list){options, list, places}, x, y, pivot));
}

static hem_seam mirror_at(const hem_grid_options *options, int axis, bool upper)
{
    const int64_t wall = upper ? 2 * options->cells[axis] : 0;
    hem_seam seam = {0};
    cover(&seam, axis, upper ? wall + 1 : INT64_MIN, upper ? INT64_MAX : wall);
    seam.flip[axis] = true;
    seam.offset[axis] = 2 * wall;
    return seam;
}

static hem_status add_mirror(const seam_list *into, int axis, bool upper)
{
    HEM_TRY(check_axes(into, &axis, 1));
    HEM_TRY(need_ends(into->options, axis));
    const hem_seam seam = mirror_at(into->options, axis, upper);
    return append(into, &seam, 1);
}

hem_status hem_add_mirror(hem_grid_options *options, hem_seam *list, size_t places, int axis,
                          bool upper)
{
    return hem_report(__func__, add_mirror(&(seam_list){options, list, places}, axis, upper));
}

static hem_status add_pole(const seam_list *into, int x, int y, bool upper)
{
    HEM_TRY(check_globe(into, x, y));
    hem_seam seam = mirror_at(into->options, y, upper);
    seam.offset[x] = into->options->cells[x];
    seam.negate[x] = true;
    return append(into, &seam, 1);
}

hem_status hem_add_pole(hem_grid_options *options, hem_seam *list, size_t places, int x, int y,
                        bool upper)
{
    return hem_report(__func__, add_pole(&(seam_list){options, list, places}, x, y, upper));
}

/* An edge of a tile. Axis 0 is the one that runs straight on into the next tile. */
typedef struct {
    int64_t covers[2][2], offset[2];
    int step, flipped; /* to the other tile; the axis, or -1 where the axes stay */
} cube_edge;

static hem_seam cube_seam(const cube_edge *edge, const int axes[2], int tile_axis, int tile)
{
    hem_seam seam = {.to = {0, 1, 2, 3, 4, 5}};
    for (int i = 0; i < 2; i++) {
        cover(&seam, axes[i], edge->covers[i][0], edge->covers[i][1]);
        seam.to[axes[i]] = axes[edge->flipped < 0 ? i : 1 - i];
        seam.flip[axes[i]] = edge->flipped == i;
        seam.offset[axes[i]] = edge->offset[i];
    }
    cover(&seam, tile_axis, 2L * tile + 1, 2L * tile + 2);
    seam.offset[tile_axis] = 2L * ((tile + edge->step + CUBE_TILES) % CUBE_TILES - tile);
    return seam;
}

static hem_status add_cube(const seam_list *into, int x, int y, int tile_axis)
{
    HEM_TRY(check_axes(into, (const int[]){x, y, tile_axis}, 3));
    const hem_grid_options *const options = into->options;
    if (options->cells[x] != options->cells[y] || options->cells[tile_axis] != CUBE_TILES)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "a cube has square tiles: give axes %d and %d the same "
                        "cells, and axis %d six",
                        x, y, tile_axis);
    HEM_TRY(need_ends(options, x));
    HEM_TRY(need_ends(options, y));
    const int64_t w = 2 * options->cells[x];
    hem_seam seams[CUBE_SEAMS];
    size_t count = 0;
    for (int tile = 0; tile < CUBE_TILES; tile++) {
        /* Upper edges yield, but for the two corners that no tile would then own. */
        const bool keeps_corner = tile < 2;
        const cube_edge edges[] = {{{{w, INT64_MAX}, {0, w + 1}}, {-w, 0}, 1, -1},
                                   {{{0, w + 1}, {w + keeps_corner, INT64_MAX}}, {w, -w}, 2, 0},
                                   {{{INT64_MIN, 0}, {0, w + 1}}, {w, w}, -2, 1},
                                   {{{0, w + 1}, {INT64_MIN, 0}}, {0, w}, -1, -1},
                                   {{{1, w + 1}, {w, w + 1}}, {w, -w}, 2, 0}};
        const int axes[] = {tile % 2 ? y : x, tile % 2 ? x : y};
        for (size_t i = 0; i < HEM_LENGTH(edges) - !keeps_corner; i++)
            seams[count++] = cube_seam(&edges[i], axes, tile_axis, tile);
    }
    return append(into, seams, count);
}

hem_status hem_add_cube(hem_grid_options *options, hem_seam *list, size_t places, int x, int y,
                        int tile)
{
    return hem_report(__func__, add_cube(&(seam_list){options, list, places}, x, y, tile));
}

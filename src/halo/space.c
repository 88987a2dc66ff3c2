#include "halo/space.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    hem_space trial;
    int best[HEM_MAX_DIMS];
    double least;
} search;

/* The surface of all blocks over the grid's volume. Empty blocks are a last resort. */
static double surface(const hem_space *space)
{
    double sum = 0, blocks_used = 1, blocks = 1;
    for (int axis = 0; axis < space->dims; axis++) {
        const double ranks = space->ranks[axis], cells = (double)space->cells[axis];
        sum += ranks / cells;
        blocks *= ranks;
        blocks_used *= HEM_LESSER(ranks, cells);
    }
    return sum + 1e7 * (blocks - blocks_used);
}

static void try_factors(search *state, int axis, int left)
{
    hem_space *const trial = &state->trial;
    while (axis < trial->dims && trial->ranks[axis] != 0)
        axis++;
    if (axis == trial->dims) {
        const double cost = surface(trial);
        /* Among equals the one that splits the slower axes most wins: its faces are contiguous. */
        const bool tie = fabs(cost - state->least) <= 1e-12 * cost;
        bool slower = false;
        for (int i = trial->dims - 1; i >= 0; i--)
            slower = trial->ranks[i] == state->best[i] ? slower : trial->ranks[i] > state->best[i];
        if (left == 1 && (tie ? slower : cost < state->least)) {
            state->least = cost;
            memcpy(state->best, trial->ranks, sizeof state->best);
        }
        return;
    }
    for (int low = 1; low * low <= left; low++)
        for (int side = 0; left % low == 0 && side < (low * low == left ? 1 : 2); side++) {
            trial->ranks[axis] = side ? left / low : low;
            try_factors(state, axis + 1, left / trial->ranks[axis]);
        }
    trial->ranks[axis] = 0;
}

static hem_status choose_ranks(hem_space *space, int size)
{
    int64_t given = 1;
    for (int axis = 0; axis < space->dims; axis++)
        given = HEM_LESSER(given * HEM_GREATER(space->ranks[axis], 1), INT32_MAX);
    search state = {.trial = *space, .least = INFINITY};
    if (size % given == 0)
        try_factors(&state, 0, (int)(size / given));
    if (state.least == INFINITY)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the ranks given for the axes multiply to %" PRId64 ", but the team has "
                        "%d: change them, or leave some at 0",
                        given, size);
    memcpy(space->ranks, state.best, sizeof space->ranks);
    return HEM_OK;
}

hem_status hem_space_init(hem_space *space, const hem_grid_options *options, int size)
{
    if (options->ndims < 1 || options->ndims > HEM_MAX_DIMS)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "ndims is %d: give 1 to %d", options->ndims,
                        HEM_MAX_DIMS);
    *space = (hem_space){.dims = options->ndims};
    int64_t volume = 1;
    for (int axis = 0; axis < space->dims; axis++) {
        const int64_t cells = options->cells[axis];
        if (cells < 1 || cells > HEM_MAX_CELLS / volume)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "cells[%d] is %" PRId64 ": give at least 1, and at most 2^60 in all",
                            axis, cells);
        if (options->ranks[axis] < 0)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "ranks[%d] is %d: give a count, or 0 to have one chosen", axis,
                            options->ranks[axis]);
        volume *= cells;
        space->cells[axis] = cells;
        space->periodic[axis] = options->periodic[axis];
        space->ranks[axis] = options->ranks[axis];
    }
    return choose_ranks(space, size);
}

void hem_space_coords_of_block(const hem_space *space, int block, int *coords)
{
    for (int axis = space->dims - 1; axis >= 0; block /= space->ranks[axis--])
        coords[axis] = block % space->ranks[axis];
}

void hem_space_coords(const hem_space *space, int rank, int *coords)
{
    hem_space_coords_of_block(space, space->block_of ? space->block_of[rank] : rank, coords);
}

int hem_space_owner(const hem_space *space, int block)
{
    return space->rank_of ? space->rank_of[block] : block;
}

static int64_t block_start(const hem_space *space, int axis, int64_t coord)
{
    const int64_t cells = space->cells[axis], ranks = space->ranks[axis];
    return coord * (cells / ranks) + HEM_LESSER(coord, cells % ranks);
}

static int64_t block_holding(const hem_space *space, int axis, int64_t cell)
{
    const int64_t small = space->cells[axis] / space->ranks[axis];
    const int64_t large_blocks = space->cells[axis] % space->ranks[axis];
    return cell < large_blocks * (small + 1) ? cell / (small + 1) : (cell - large_blocks) / small;
}

hem_box hem_space_block(const hem_space *space, int rank)
{
    int coords[HEM_MAX_DIMS];
    hem_space_coords(space, rank, coords);
    hem_box block = {0};
    for (int axis = 0; axis < space->dims; axis++) {
        block.start[axis] = block_start(space, axis, coords[axis]);
        block.count[axis] = block_start(space, axis, coords[axis] + 1) - block.start[axis];
    }
    return block;
}

typedef struct {
    const hem_space *space;
    const hem_box *box;
    const bool *staggered;
    bool (*visit)(const hem_tile *tile, void *arg);
    void *arg;
    hem_tile tile;
} tiling;

static bool tile_axis(tiling *work, int axis, int block)
{
    const hem_space *const space = work->space;
    hem_tile *const tile = &work->tile;
    if (axis == space->dims) {
        tile->rank = hem_space_owner(space, block);
        return work->visit(tile, work->arg);
    }
    const int64_t cells = space->cells[axis];
    const bool periodic = space->periodic[axis];
    const int64_t points = cells + (!periodic && work->staggered[axis]);
    int64_t at = work->box->start[axis], end = at + work->box->count[axis];
    if (!periodic) {
        at = HEM_GREATER(at, 0);
        end = HEM_LESSER(end, points);
    }
    for (; at < end; at += tile->box.count[axis]) {
        const int64_t inside = periodic ? (at % cells + cells) % cells : at;
        const int64_t coord = block_holding(space, axis, HEM_LESSER(inside, cells - 1));
        const int64_t block_end = block_start(space, axis, coord + 1);
        tile->box.start[axis] = inside;
        tile->box.count[axis] =
            HEM_LESSER(end - at, (block_end == cells ? points : block_end) - inside);
        tile->shift[axis] = at - inside;
        tile->corner[axis] = block_start(space, axis, coord);
        if (!tile_axis(work, axis + 1, block * space->ranks[axis] + (int)coord))
            return false;
    }
    return true;
}

bool hem_space_tile(const hem_space *space, const hem_box *box, const bool *staggered,
                    bool (*visit)(const hem_tile *tile, void *arg), void *arg)
{
    tiling work = {space, box, staggered, visit, arg, {0}};
    return tile_axis(&work, 0, 0);
}

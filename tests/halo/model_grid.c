#include "model.h"

#include "support/job.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_BLOCKS = 256 };

typedef union allocation {
    union allocation *next;
    max_align_t alignment;
} allocation;

static allocation *allocations;
static uint64_t state;

void model_reset(uint64_t seed)
{
    for (allocation *next; allocations; allocations = next) {
        next = allocations->next;
        free(allocations);
    }
    state = (seed ^ seed << 31) * 0x9e3779b97f4a7c15;
    state ^= state >> 29;
}

void *model_new(size_t count, size_t size)
{
    allocation *const made = calloc(1, sizeof *made + count * size);
    if (!made)
        abort();
    made->next = allocations;
    allocations = made;
    return made + 1;
}

int64_t model_draw(int64_t bound)
{
    return draw(&state, (int)bound);
}

static void shuffle(int64_t *items, size_t count)
{
    for (; count > 1; count--) {
        const int64_t other = model_draw((int64_t)count), item = items[other];
        items[other] = items[count - 1];
        items[count - 1] = item;
    }
}

static void add_block(model_grid *grid, int64_t rank, hem_box box)
{
    grid->blocks[grid->block_count++] = (model_block){.rank = (int)rank, .box = box};
}

static void split_evenly(model_grid *grid)
{
    hem_grid_options *const options = &grid->options;
    const int dims = options->ndims;
    assert(dims >= 1 && dims <= HEM_MAX_DIMS);
    int split[HEM_MAX_DIMS] = {1, 1, 1, 1, 1, 1};
    for (int left = world_size, factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            split[model_draw(dims)] *= factor;
    for (int rank = 0; rank < world_size; rank++) {
        hem_box box = {0};
        for (int axis = dims - 1, rest = rank; axis >= 0; axis--) {
            const int64_t cells = options->cells[axis], ranks = split[axis];
            for (int coord = 0; coord <= rest % ranks; coord++) {
                box.start[axis] += box.count[axis];
                box.count[axis] = cells / ranks + (coord < cells % ranks);
            }
            rest /= (int)ranks;
        }
        add_block(grid, rank, box);
    }
    memcpy(options->ranks, split, (size_t)dims * sizeof *split);
    options->ranks[model_draw(dims)] = 0; /* hem is left only one choice */
}

/* Cuts a box in two again and again; a cut at its edge leaves an empty one. */
static void lay_bricks(model_grid *grid, hem_box box, int64_t bricks, bool holes)
{
    if (bricks == 1) {
        if (!holes || model_draw(4) > 0)
            add_block(grid, model_draw(world_size), box);
        return;
    }
    const int64_t axis = model_draw(grid->options.ndims), cells = box.count[axis];
    hem_box upper = box;
    box.count[axis] = cells > 1 && model_draw(8) > 0 ? 1 + model_draw(cells - 1) : 0;
    upper.start[axis] += box.count[axis];
    upper.count[axis] -= box.count[axis];
    const int64_t below = box.count[axis] > 0 ? bricks / 2 : 1;
    lay_bricks(grid, box, below, holes);
    lay_bricks(grid, upper, bricks - below, holes);
}

/* Block-cyclic along the first two axes. */
static void deal_tiles(model_grid *grid, hem_box box, int axis, int64_t turn)
{
    if (axis == 2 || axis == grid->options.ndims) {
        add_block(grid, turn % world_size, box);
        return;
    }
    const int64_t cells = box.count[axis], width = cells / 6 + 1 + model_draw(2);
    for (; box.start[axis] < cells; box.start[axis] += width) {
        box.count[axis] = cells - box.start[axis] < width ? cells - box.start[axis] : width;
        deal_tiles(grid, box, axis + 1, turn++);
    }
}

static void create_from_boxes(model_grid *grid)
{
    hem_grid_options options = grid->options;
    hem_box *const mine = model_new(MOST_BLOCKS, sizeof *mine);
    for (int rank = 0; rank < world_size; rank++) {
        size_t count = 0;
        for (size_t i = 0; i < grid->block_count; i++)
            count += grid->blocks[i].rank == rank;
        if (count == 0)
            add_block(grid, rank, (hem_box){0});
    }
    for (size_t i = 0; grid->kind != CARTESIAN && i < grid->block_count; i++)
        if (grid->blocks[i].rank == my_rank)
            mine[options.owned_count++] = grid->blocks[i].box;
    options.owned = grid->kind == CARTESIAN ? NULL : mine;
    ASSERT_OK(hem_grid_create(world, &options, &grid->grid));
}

/* Scattered with gaps, and a cell may share the place of an earlier one with its id. */
static void place_cells(model_block *block, int64_t key_count)
{
    const size_t count = block->owned_count + block->needed_count;
    const size_t places = count + (block->gives_positions ? (size_t)model_draw(9) : 0);
    block->positions = model_new(places, sizeof(int64_t));
    block->box.count[0] = (int64_t)places;
    for (size_t i = 0; i < places; i++)
        block->positions[i] = (int64_t)i;
    if (!block->gives_positions)
        return;
    shuffle(block->positions, places);
    const int64_t **const earlier = model_new((size_t)key_count, sizeof(int64_t *));
    for (size_t i = 0; i < count; i++) {
        if (earlier[block->keys[i]] && model_draw(3) == 0)
            block->positions[i] = *earlier[block->keys[i]];
        earlier[block->keys[i]] = &block->positions[i];
    }
}

static void deal_keys(model_grid *grid)
{
    const int64_t count = grid->options.cells[0];
    int64_t *const keys = model_new((size_t)count, sizeof *keys);
    for (int64_t key = 0; key < count; key++)
        keys[key] = key;
    if (model_draw(3) > 0)
        shuffle(keys, (size_t)count);
    const int64_t in_use = count - model_draw(2) * model_draw(count / 4 + 1);
    for (int64_t rank = 0, dealt = 0; rank < world_size; rank++) {
        const int64_t left = in_use - dealt, ranks_left = world_size - rank;
        const int64_t owned = ranks_left == 1 ? left : model_draw(2 * left / ranks_left + 1);
        const int64_t needed = model_draw(5) > 0 ? model_draw(2 * count / world_size + 4) : 0;
        add_block(grid, rank, (hem_box){0});
        model_block *const block = &grid->blocks[rank];
        block->owned_count = (size_t)owned;
        block->needed_count = (size_t)needed;
        block->keys = model_new((size_t)(owned + needed), sizeof *keys);
        memcpy(block->keys, keys + dealt, (size_t)owned * sizeof *keys);
        const int64_t in_row = model_draw(2) ? -1 : model_draw(in_use);
        for (int64_t i = 0; i < needed; i++)
            block->keys[owned + i] = keys[in_row < 0 ? model_draw(in_use) : (in_row + i) % in_use];
        block->gives_positions = model_draw(2);
        place_cells(block, count);
        dealt += owned;
    }
}

static void create_from_ids(model_grid *grid)
{
    const model_block *const block = &grid->blocks[my_rank];
    const size_t owned = block->owned_count, count = owned + block->needed_count;
    int64_t *const ids = model_new(count, sizeof *ids);
    /* An odd factor keeps them distinct. Some are small, and others anywhere, of either sign. */
    const uint64_t factor = grid->options.cells[0] % 2 ? 1 : 0xa3b195354a39b70d;
    for (size_t i = 0; i < count; i++)
        ids[i] = (int64_t)((uint64_t)block->keys[i] * factor);
    const hem_id_grid_options options = {
        .struct_size = sizeof options,
        .owned = ids,
        .owned_count = owned,
        .needed = ids + owned,
        .needed_count = block->needed_count,
        .owned_positions = block->gives_positions ? block->positions : NULL,
        .needed_positions = block->gives_positions ? block->positions + owned : NULL};
    ASSERT_OK(hem_id_grid_create(world, &options, &grid->grid));
}

model_grid *model_grid_like(const model_grid *other)
{
    static const int kinds[] = {CARTESIAN, CARTESIAN, CARTESIAN, BRICKS,
                                BRICKS,    BRICKS,    CYCLIC,    GATHERED};
    model_grid *const grid = model_new(1, sizeof *grid);
    *grid = (model_grid){.kind = other->kind, .options = other->options, .large = other->large};
    memset(grid->options.ranks, 0, sizeof grid->options.ranks);
    grid->blocks = model_new(MOST_BLOCKS + (size_t)world_size, sizeof *grid->blocks);
    if (grid->kind == UNSTRUCTURED) {
        deal_keys(grid);
        create_from_ids(grid);
        return grid;
    }
    hem_box whole = {0};
    memcpy(whole.count, grid->options.cells, sizeof whole.count);
    grid->kind = (unsigned)kinds[model_draw(COUNT(kinds))];
    if (grid->kind == CARTESIAN) {
        split_evenly(grid);
    } else if (grid->kind == CYCLIC) {
        deal_tiles(grid, whole, 0, 0);
    } else {
        const int64_t bricks = grid->kind == GATHERED ? 1 : 2 + model_draw(grid->large ? 4 : 16);
        lay_bricks(grid, whole, bricks, bricks > 1 && model_draw(2));
    }
    create_from_boxes(grid);
    return grid;
}

model_grid *model_grid_new(bool large)
{
    static const int most_cells[][HEM_MAX_DIMS] = {{40, 14, 8, 5, 4, 3}, {40000, 200, 34}};
    model_grid cells = {.kind = model_draw(5) == 0 ? UNSTRUCTURED : CARTESIAN, .large = large};
    hem_grid_options *const options = &cells.options;
    options->struct_size = sizeof *options;
    options->ndims = 1 + (int)model_draw(large || model_draw(2) ? 3 : HEM_MAX_DIMS);
    if (cells.kind == UNSTRUCTURED)
        options->ndims = 1;
    for (int axis = 0; axis < options->ndims; axis++) {
        const int64_t most = most_cells[large][options->ndims - 1];
        options->cells[axis] = most - model_draw(large ? most / 4 : most);
        options->periodic[axis] = cells.kind != UNSTRUCTURED && model_draw(3) > 0;
    }
    return model_grid_like(&cells);
}

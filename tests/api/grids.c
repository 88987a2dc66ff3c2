/* Who owns which cells, and who lies next to whom. */
#include "suites.h"

static hem_grid *grid_of(hem_grid_options options)
{
    hem_grid *grid = NULL;
    options.struct_size = sizeof options;
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    return grid;
}

/* Deals the cells out one at a time. */
static int64_t share(int64_t cells, int ranks, int coordinate)
{
    int64_t count = 0;
    for (int64_t cell = 0; cell < cells; cell++)
        count += cell % ranks == coordinate;
    return count;
}

static void check_layout(hem_grid_options options)
{
    hem_grid *grid = grid_of(options);
    const hem_box block = hem_grid_block(grid, 0);
    int *ranks = buffer_new((size_t)options.ndims * sizeof *ranks);
    int *coords = buffer_new((size_t)options.ndims * sizeof *coords);
    ASSERT_OK(hem_grid_ranks(grid, ranks));
    for (int rank = 0; rank < world_size; rank++) {
        int place = 0, product = 1, found = -1;
        ASSERT_OK(hem_grid_coords(grid, rank, coords));
        for (int axis = 0; axis < options.ndims; axis++) {
            ck_assert(coords[axis] >= 0 && coords[axis] < ranks[axis]);
            place = place * ranks[axis] + coords[axis];
            product *= ranks[axis];
        }
        ASSERT_OK(hem_grid_rank_at(grid, coords, &found));
        ck_assert(product == world_size && place == rank && found == rank);
    }
    ASSERT_OK(hem_grid_coords(grid, my_rank, coords));
    for (int axis = 0; axis < options.ndims; axis++) {
        int64_t start = 0;
        for (int below = 0; below < coords[axis]; below++)
            start += share(options.cells[axis], ranks[axis], below);
        ck_assert_int_eq(block.start[axis], start);
        ck_assert_int_eq(block.count[axis], share(options.cells[axis], ranks[axis], coords[axis]));
        ck_assert(options.ranks[axis] == 0 || options.ranks[axis] == ranks[axis]);
    }
    ASSERT_OK(hem_grid_free(grid));
}

START_TEST(blocks_tile_the_grid_in_any_dimension)
{
    for (int ndims = 1; ndims <= HEM_MAX_DIMS; ndims++) {
        hem_grid_options options = {.ndims = ndims};
        for (int axis = 0; axis < ndims; axis++)
            options.cells[axis] = 23 - axis;
        check_layout(options);
        options.ranks[ndims - 1] = world_size;
        check_layout(options);
    }
}

START_TEST(with_few_cells_the_last_blocks_are_empty)
{
    check_layout((hem_grid_options){.ndims = 1, .cells = {1}});
    check_layout((hem_grid_options){.ndims = 1, .cells = {3}});
}

START_TEST(indices_have_64_bits)
{
    const int64_t each = INT64_C(1) << 40;
    hem_grid *grid = grid_of((hem_grid_options){.ndims = 1, .cells = {each * world_size}});
    ck_assert_int_eq(hem_grid_block(grid, 0).start[0], each * my_rank);
    ck_assert_int_eq(hem_grid_block(grid, 0).count[0], each);
    ASSERT_OK(hem_grid_free(grid));
}

static void assert_chosen(hem_grid_options options, int first, int second, int third)
{
    hem_grid *grid = grid_of(options);
    int ranks[3];
    ASSERT_OK(hem_grid_ranks(grid, ranks));
    ck_assert_msg(ranks[0] == first && ranks[1] == second && ranks[2] == third,
                  "%dx%dx%d ranks, not %dx%dx%d", ranks[0], ranks[1], ranks[2], first, second,
                  third);
    ASSERT_OK(hem_grid_free(grid));
}

START_TEST(ranks_are_chosen_for_least_surface)
{
    const int all = world_size;
    assert_chosen((hem_grid_options){.ndims = 3, .cells = {900, 10, 10}}, all, 1, 1);
    assert_chosen((hem_grid_options){.ndims = 3, .cells = {10, 10, 900}}, 1, 1, all);
    assert_chosen((hem_grid_options){.ndims = 3, .cells = {9000, 900, 10}, .ranks = {1}}, 1, all,
                  1);
    if (world_size == 4) {
        assert_chosen((hem_grid_options){.ndims = 3, .cells = {100, 10, 100}}, 2, 1, 2);
        assert_chosen((hem_grid_options){.ndims = 3, .cells = {10, 900, 10}, .ranks = {2}}, 2, 2,
                      1);
    }
}

static void check_neighbors(hem_grid_options options, int axis)
{
    hem_grid *grid = grid_of(options);
    const int ranks = options.ranks[axis], stride = axis == 0 ? options.ranks[1] : 1;
    const int mine = my_rank / stride % ranks;
    for (int distance = -2 * ranks - 1; distance <= 2 * ranks + 1; distance++) {
        const int wrapped = (mine + distance + 3 * ranks) % ranks;
        const bool exists = options.periodic[axis] || wrapped == mine + distance;
        const int expected = exists ? my_rank + (wrapped - mine) * stride : HEM_NO_RANK;
        int coords[2], neighbor = -1, found = -1;
        ASSERT_OK(hem_grid_coords(grid, my_rank, coords));
        coords[axis] += distance;
        ASSERT_OK(hem_grid_rank_at(grid, coords, &found));
        ASSERT_OK(hem_grid_neighbor(grid, axis, distance, &neighbor));
        ck_assert_msg(neighbor == expected && found == expected,
                      "%d along axis %d: ranks %d and %d, not %d", distance, axis, neighbor, found,
                      expected);
    }
    ASSERT_OK(hem_grid_free(grid));
}

START_TEST(neighbors_wrap_around_periodic_axes_only)
{
    for (int rows = 1; rows <= world_size; rows++)
        for (int periodic = 0; periodic < 2 && world_size % rows == 0; periodic++) {
            hem_grid_options options = {
                .ndims = 2, .cells = {20, 20}, .ranks = {rows, world_size / rows}};
            options.periodic[periodic] = true;
            check_neighbors(options, 0);
            check_neighbors(options, 1);
        }
}

START_TEST(what_does_not_exist_is_harmless)
{
    hem_grid *grid = grid_of((hem_grid_options){.ndims = 1, .cells = {100}});
    ck_assert_int_eq(hem_grid_block(grid, 1).count[0], 0);
    ck_assert_int_eq(hem_grid_block(NULL, 0).count[0], 0);
    ASSERT_OK(hem_grid_free(grid));
    ASSERT_OK(hem_grid_free(NULL));
}

Suite *grids_suite(void)
{
    return JOB_SUITE("grids", blocks_tile_the_grid_in_any_dimension,
                     with_few_cells_the_last_blocks_are_empty, indices_have_64_bits,
                     ranks_are_chosen_for_least_surface, neighbors_wrap_around_periodic_axes_only,
                     what_does_not_exist_is_harmless);
}

/* Computing while a plan runs: the parts of a block, and testing instead of waiting. */
#include "suites.h"

enum { DIMS = 3 };

static bool holds(const hem_box *box, const int64_t *point)
{
    for (int axis = 0; axis < DIMS; axis++)
        if (point[axis] < box->start[axis] || point[axis] >= box->start[axis] + box->count[axis])
            return false;
    return true;
}

static int64_t volume(const hem_box *box)
{
    return box->count[0] * box->count[1] * box->count[2];
}

/* Whether the stencil around the point stays on the block's cells. */
static bool needs_no_ghost(const hem_box *block, const int (*reach)[2], const int64_t *point)
{
    int64_t low[DIMS], high[DIMS];
    for (int axis = 0; axis < DIMS; axis++) {
        low[axis] = point[axis] - reach[axis][0];
        high[axis] = point[axis] + reach[axis][1];
    }
    return holds(block, low) && holds(block, high);
}

/* Every point lies in one part, and the volumes leave no room for any other. */
static void assert_parts(const hem_field *field, size_t index, const int (*reach)[2])
{
    const hem_box block = hem_grid_block(field->grid, index);
    hem_box points = block;
    for (int axis = 0; axis < DIMS && volume(&block) > 0; axis++)
        points.count[axis] += field->staggered[axis];
    hem_block_parts parts;
    ASSERT_OK(hem_field_parts(field, index, &parts));
    int64_t total = volume(&parts.interior);
    for (size_t i = 0; i < parts.strip_count; i++) {
        if (volume(&parts.strips[i]) <= 0)
            ck_abort_msg("strip %zu of block %zu is empty", i, index);
        total += volume(&parts.strips[i]);
    }
    ck_assert_int_eq(total, volume(&points));
    for (int64_t at = 0; at < total; at++) {
        int64_t point[DIMS], rest = at;
        for (int axis = 0; axis < DIMS; rest /= points.count[axis++])
            point[axis] = points.start[axis] + rest % points.count[axis];
        const bool inside = holds(&parts.interior, point);
        int found = inside;
        for (size_t i = 0; i < parts.strip_count; i++)
            found += holds(&parts.strips[i], point);
        if (found != 1 || inside != needs_no_ghost(&block, reach, point))
            ck_abort_msg("point %d of block %zu is in %d parts; interior: %d", (int)at, index,
                         found, inside);
    }
}

START_TEST(interior_and_strips_tile_the_block)
{
    const int64_t first = 9 * (int64_t)my_rank;
    const hem_box boxes[] = {{.start = {first, 1, 2}, .count = {7, 6, 8}},
                             {.start = {first + 7, 3, 0}, .count = {2, 1, 5}},
                             {.count = {4, 0, 4}}};
    const hem_grid_options options = {.ndims = DIMS,
                                      .cells = {9 * (int64_t)world_size, 8, 10},
                                      .owned = boxes,
                                      .owned_count = COUNT(boxes)};
    hem_grid *grid = NULL;
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    uint64_t state = (uint64_t)my_rank;
    for (int round = 0; round < 20; round++) {
        hem_field field = {.grid = grid, .type = HEM_F32, .column_major = draw(&state, 2)};
        for (int i = 0; i < 2 * DIMS; i++) {
            const int ghost = field.ghost[i / 2][i % 2] = draw(&state, 4) + (i == 0);
            field.depth[i / 2][i % 2] = round % 2 ? draw(&state, ghost + (i > 0)) + (i == 0) : 0;
            field.staggered[i / 2] = draw(&state, 2);
        }
        const hem_field *const made = &field;
        for (size_t block = 0; block < COUNT(boxes); block++)
            assert_parts(made, block, round % 2 ? made->depth : made->ghost);
    }
    hem_block_parts parts;
    ASSERT_STATUS(hem_field_parts(&(hem_field){.grid = grid, .type = HEM_F32}, 3, &parts),
                  HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_grid_free(grid));
}

START_TEST(an_unstructured_grid_has_no_parts)
{
    const int64_t owned = my_rank, needed = next_rank;
    const hem_id_grid_options options = {
        .owned = &owned, .owned_count = 1, .needed = &needed, .needed_count = 1};
    hem_grid *grid = NULL;
    hem_block_parts parts;
    ASSERT_OK(hem_id_grid_create(world, &options, &grid));
    ASSERT_STATUS(hem_field_parts(&(hem_field){.grid = grid, .type = HEM_F32}, 0, &parts),
                  HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("unstructured");
    ASSERT_OK(hem_grid_free(grid));
}

START_TEST(testing_alone_ends_a_run)
{
    const test_field square = field_square(world, 30);
    hem_plan *plan = NULL;
    bool done = false;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    ASSERT_STATUS(hem_plan_test(plan, &done), HEM_ERR_ARGUMENT);
    for (int run = 0; run < 3; run++) {
        field_fill(&square, run);
        /* Rank 0 starts first, and cannot be done before the others have started. */
        if (my_rank == 0) {
            ASSERT_OK(hem_plan_start(plan));
            ASSERT_OK(hem_plan_test(plan, &done));
            ck_assert(world_size == 1 || !done);
        }
        ASSERT_OK(hem_barrier(world));
        if (my_rank != 0)
            ASSERT_OK(hem_plan_start(plan));
        for (done = false; !done; dawdle(!done))
            ASSERT_OK(hem_plan_test(plan, &done));
        field_assert_exchanged(&square, run);
        if (run == 1)
            ASSERT_OK(hem_plan_wait(plan));
    }
    ASSERT_OK(hem_plan_free(plan));
}

Suite *overlap_suite(void)
{
    return JOB_SUITE("overlap", interior_and_strips_tile_the_block,
                     an_unstructured_grid_has_no_parts, testing_alone_ends_a_run);
}

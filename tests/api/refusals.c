/* Grids and plans that hem must refuse: on every rank, with the cause, and leaving the world whole.
   Where one rank can be at fault it is the last, so the others learn of it only from hem. */
#include "suites.h"

#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

#define ASSERT_SAYS(...)                                                                           \
    do {                                                                                           \
        char part_[200];                                                                           \
        snprintf(part_, sizeof part_, __VA_ARGS__);                                                \
        ASSERT_ERROR_SAYS(part_);                                                                  \
    } while (0)

static bool is_last(void)
{
    return my_rank == world_size - 1;
}

static hem_grid *grid_of(hem_grid_options options)
{
    hem_grid *grid = NULL;
    ASSERT_OK(hem_grid_create(world, &options, &grid));
    return grid;
}

static void refuse_grid(hem_grid_options options, hem_status status)
{
    hem_grid *grid = NULL;
    ASSERT_STATUS(hem_grid_create(world, &options, &grid), status);
    ck_assert_ptr_null(grid);
}

static void refuse_ids(hem_id_grid_options options)
{
    hem_grid *grid = NULL;
    ASSERT_STATUS(hem_id_grid_create(world, &options, &grid), HEM_ERR_ARGUMENT);
    ck_assert_ptr_null(grid);
}

/* The other ranks give a plain field on the same grid. */
static void refuse_field(hem_field field, hem_status status)
{
    const hem_field plain = {.grid = field.grid, .type = HEM_F64};
    hem_plan *plan = NULL;
    ASSERT_STATUS(hem_halo_plan(world, is_last() ? &field : &plain, 1, &plan), status);
    ck_assert_ptr_null(plan);
}

/* Which two ranks the text compares, and in which order, is hem's choice. */
static void assert_both_values(const char *what, const char *usual, const char *of_last)
{
    ASSERT_ERROR_SAYS(what);
    ASSERT_SAYS(" %s on rank ", usual);
    ASSERT_SAYS(" %s on rank %d", of_last, world_size - 1);
}

static void assert_world_is_whole(void)
{
    const test_field square = field_square(world, 9);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    field_fill(&square, 1);
    ASSERT_OK(hem_plan_run(plan));
    field_assert_exchanged(&square, 1);
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(boxes_that_overlap_or_leave_the_grid)
{
    const int last = world_size - 1;
    hem_box boxes[] = {{.start = {2 * (int64_t)my_rank, 0}, .count = {2, 8}},
                       {.start = {1, 7}, .count = {1, 2}}};
    const hem_grid_options options = {.ndims = 2,
                                      .cells = {2 * (int64_t)world_size, 9},
                                      .periodic = {true, true},
                                      .owned = boxes,
                                      .owned_count = is_last() ? 2 : 1};
    for (int victim = 0; victim < 2; victim++) {
        boxes[1].start[0] = 2 * victim * last + 1;
        refuse_grid(options, HEM_ERR_ARGUMENT);
        ASSERT_SAYS("block 0 of rank %d", victim * last);
        ASSERT_SAYS("block 1 of rank %d", last);
        ASSERT_SAYS("overlap at cell (%d, 7)", 2 * victim * last + 1);
    }
    const int64_t outside[][2] = {{8, 2}, {-1, 1}, {8, -1}, {INT64_MAX, INT64_MAX}};
    for (size_t i = 0; i < COUNT(outside); i++) {
        boxes[1].start[1] = outside[i][0];
        boxes[1].count[1] = outside[i][1];
        refuse_grid(options, HEM_ERR_ARGUMENT);
        ASSERT_ERROR_SAYS("owned[1]");
    }
    boxes[1] = (hem_box){.start = {1, 8}, .count = {1, 1}}; /* it only touches */
    ASSERT_OK(hem_grid_free(grid_of(options)));
}

START_TEST(ids_with_two_owners_or_none)
{
    const int64_t needed[] = {100, -5000000000};
    int64_t owned[] = {100 + my_rank, 100};
    hem_id_grid_options options = {.owned = owned, .owned_count = is_last() ? 2 : 1};
    refuse_ids(options);
    ASSERT_ERROR_SAYS("id 100 is owned twice");
    ASSERT_ERROR_SAYS("by rank 0");
    ASSERT_SAYS("by rank %d", world_size - 1);

    options = (hem_id_grid_options){
        .owned = owned, .owned_count = 1, .needed = needed, .needed_count = is_last() ? 2 : 1};
    refuse_ids(options);
    ASSERT_SAYS("rank %d needs id -5000000000", world_size - 1);

    options.needed_positions = (const int64_t[]){1, 1};
    refuse_ids(options);
    ASSERT_ERROR_SAYS("both at position 1");
    options.needed_positions = (const int64_t[]){1, -1};
    refuse_ids(options);
    ASSERT_ERROR_SAYS("needed_positions[1] is -1");
    assert_world_is_whole();
}

START_TEST(ranks_that_disagree_about_a_grid)
{
    if (world_size == 1)
        return;
    const bool odd = is_last();
    refuse_grid((hem_grid_options){.ndims = 2, .cells = {20, odd ? 31 : 30}}, HEM_ERR_MISMATCH);
    assert_both_values("cells[1]", "30", "31");
    refuse_grid((hem_grid_options){.ndims = 1, .cells = {20}, .periodic = {odd}}, HEM_ERR_MISMATCH);
    assert_both_values("periodic[0]", "0", "1");
    refuse_grid((hem_grid_options){.ndims = odd ? 3 : 2, .cells = {9, 9, 9}}, HEM_ERR_MISMATCH);
    assert_both_values("ndims", "2", "3");
    const hem_box empty = {0};
    refuse_grid((hem_grid_options){.ndims = 1, .cells = {9}, .owned = odd ? &empty : NULL},
                HEM_ERR_MISMATCH);
    assert_both_values("owned", "0", "1");
    assert_world_is_whole();
}

START_TEST(ranks_that_disagree_about_a_plan)
{
    if (world_size == 1)
        return;
    const bool odd = is_last();
    const hem_grid *const grid = grid_of((hem_grid_options){.ndims = 2, .cells = {20, 20}});
    const hem_grid *const larger = grid_of((hem_grid_options){.ndims = 2, .cells = {20, 21}});
    refuse_field((hem_field){.grid = grid, .type = HEM_I64}, HEM_ERR_MISMATCH);
    assert_both_values("type of field 0", "HEM_F64", "HEM_I64");
    refuse_field((hem_field){.grid = grid, .type = HEM_F64, .components = 3}, HEM_ERR_MISMATCH);
    assert_both_values("components of field 0", "1", "3");
    refuse_field((hem_field){.grid = grid, .type = HEM_F64, .staggered = {true}}, HEM_ERR_MISMATCH);
    assert_both_values("staggered of field 0", "0", "10");

    const hem_field fields[] = {{.grid = grid, .type = HEM_F64},
                                {.grid = odd ? larger : grid, .type = HEM_F64}};
    hem_plan *plan = NULL;
    ASSERT_STATUS(hem_halo_plan(world, fields, odd ? 0 : 2, &plan), HEM_ERR_MISMATCH);
    assert_both_values("number of fields", "2", "0");
    ASSERT_STATUS(hem_halo_plan(world, fields, 2, &plan), HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("grid of field 1");
    ASSERT_STATUS(hem_reverse_plan(world, fields, 1, odd ? HEM_MAX : HEM_SUM, false, &plan),
                  HEM_ERR_MISMATCH);
    assert_both_values("op", "HEM_SUM", "HEM_MAX");
    ASSERT_STATUS(hem_reverse_plan(world, fields, 1, HEM_SUM, odd, &plan), HEM_ERR_MISMATCH);
    assert_both_values("update_ghosts", "0", "1");
    ASSERT_STATUS(
        hem_redistribute_plan(world, fields, fields, 1, odd ? HEM_SUM : HEM_REPLACE, &plan),
        HEM_ERR_MISMATCH);
    assert_both_values("op", "HEM_REPLACE", "HEM_SUM");
    ck_assert_ptr_null(plan);
    assert_world_is_whole();
}

START_TEST(extents_that_overflow)
{
    const int64_t big = (int64_t)1 << 32;
    refuse_grid((hem_grid_options){.ndims = 2, .cells = {big, big}}, HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("2^60");
    refuse_field((hem_field){.grid = grid_of((hem_grid_options){.ndims = 1, .cells = {big << 28}}),
                             .type = HEM_F64},
                 HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("overflows");
    const hem_field fields[] = {{.ghost = {{INT_MAX, INT_MAX}, {INT_MAX, INT_MAX}}},
                                {.ghost = {{INT_MAX, 0}}, .components = INT_MAX},
                                {.stride = {INT64_MAX, 1}},
                                {.stride = {INT64_MIN, 1}}};
    const hem_grid *const grid = grid_of((hem_grid_options){.ndims = 2, .cells = {40, 40}});
    for (size_t i = 0; i < COUNT(fields); i++) {
        hem_field field = fields[i];
        field.grid = grid;
        field.type = HEM_F64;
        refuse_field(field, HEM_ERR_ARGUMENT);
        ASSERT_ERROR_SAYS("overflows");
    }
}

START_TEST(layouts_that_cannot_be)
{
    const struct {
        hem_field field;
        const char *text;
    } cases[] = {
        {{.stride = {6, 1}, .ghost = {{0, 0}, {1, 1}}}, "stride[0] is 6"},
        {{.stride = {-4, 1}}, "stride[0] is -4"},
        {{.stride = {50, 2}, .components = 3}, "stride[1] is 2"},
        {{.stride = {5, 0}}, "stride[1] is 0"},
        {{.ghost = {{2, 2}, {2, 1}}, .depth = {{2, 2}, {2, 2}}}, "depth[1][1] is 2"},
        {{.ghost = {{2, 2}}, .depth = {{-1, 0}}}, "depth[0][0] is -1"},
        {{.ghost = {{0, -1}}}, "ghost[0][1] is -1"},
    };
    const hem_grid *const grid = grid_of((hem_grid_options){
        .ndims = 2, .cells = {3 * (int64_t)world_size, 5}, .ranks = {world_size, 1}});
    for (size_t i = 0; i < COUNT(cases); i++) {
        hem_field field = cases[i].field;
        field.grid = grid;
        field.type = HEM_F64;
        refuse_field(field, HEM_ERR_ARGUMENT);
        ASSERT_ERROR_SAYS(cases[i].text);
    }
    assert_world_is_whole();
}

static long peak_kilobytes(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

START_TEST(ghosts_that_go_round_too_often)
{
    const hem_grid *const grid = grid_of((hem_grid_options){
        .ndims = 3, .cells = {world_size, 1, 1}, .periodic = {true, true, false}});
    const long before = peak_kilobytes();
    refuse_field((hem_field){.grid = grid, .type = HEM_F64, .ghost = {{INT_MAX, INT_MAX}}},
                 HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("periodic");
    refuse_field(
        (hem_field){
            .grid = grid, .type = HEM_F64, .ghost = {{9000, 0}, {0, 9000}}, .corners = true},
        HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("periodic");

    /* What is not exchanged, or lies beyond the end of an axis, costs nothing. */
    const hem_field harmless[] = {
        {.grid = grid, .type = HEM_F64, .ghost = {{INT_MAX, INT_MAX}}, .depth = {{1, 1}}},
        {.grid = grid, .type = HEM_F64, .ghost = {[2] = {INT_MAX, INT_MAX}}}};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, harmless, COUNT(harmless), &plan));
    ASSERT_OK(hem_plan_free(plan));
    ck_assert_int_lt(peak_kilobytes() - before, 64L * 1024);
}

START_TEST(redistributions_between_unlike_fields)
{
    double array[4];
    const hem_box mine = {.start = {my_rank}, .count = {1}};
    const hem_grid_options options = {.ndims = 1, .cells = {world_size}, .owned = &mine};
    const hem_field from = {.grid = grid_of(options), .type = HEM_F64, .data = array};
    const struct {
        hem_field to;
        const char *text;
    } cases[] = {
        {{.grid = grid_of((hem_grid_options){.ndims = 1, .cells = {99}}), .type = HEM_F64},
         "same cells"},
        {{.grid = from.grid, .type = HEM_I64}, "type"},
        {from, "separate"},
        {{.grid = from.grid, .type = HEM_F64, .blocks = (void *[]){array}}, "separate"},
    };
    hem_plan *plan = NULL;
    for (size_t i = 0; i < COUNT(cases); i++) {
        ASSERT_STATUS(hem_redistribute_plan(world, &from, &cases[i].to, 1, HEM_REPLACE, &plan),
                      HEM_ERR_ARGUMENT);
        ASSERT_ERROR_SAYS(cases[i].text);
    }
    ASSERT_STATUS(hem_reverse_plan(world, &from, 1, HEM_REPLACE, false, &plan), HEM_ERR_ARGUMENT);
}

Suite *refusals_suite(void)
{
    return JOB_SUITE("refusals", boxes_that_overlap_or_leave_the_grid, ids_with_two_owners_or_none,
                     ranks_that_disagree_about_a_grid, ranks_that_disagree_about_a_plan,
                     extents_that_overflow, layouts_that_cannot_be, ghosts_that_go_round_too_often,
                     redistributions_between_unlike_fields);
}

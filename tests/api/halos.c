/* Which cells a halo plan fills, on grids of every shape. */
#include "suites.h"
#include "support/value.h"

enum { MAX_FIELDS = 4 };

/* Three runs use both of a lane's slots and come back to the first. */
static void run_thrice(hem_plan *plan, const test_field *fields, int count)
{
    for (int run = 0; run < 3; run++) {
        for (int i = 0; i < count; i++)
            field_fill(&fields[i], run * count + i);
        ASSERT_OK(hem_plan_run(plan));
        for (int i = 0; i < count; i++)
            field_assert_exchanged(&fields[i], run * count + i);
    }
}

static void exchange_together(const test_field *fields, int count)
{
    hem_field described[MAX_FIELDS];
    for (int i = 0; i < count; i++)
        described[i] = fields[i].field;
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, described, (size_t)count, &plan));
    run_thrice(plan, fields, count);
    ASSERT_OK(hem_plan_free(plan));
}

static void exchange(hem_grid_options options, hem_field field)
{
    const test_field made = field_new(world, options, field);
    exchange_together(&made, 1);
}

/* Two ranks lie along the last axis if their number is even, the rest along the first, and one
   along each of the others. No axis with several ranks divides evenly. */
static void exchange_one_layer(int ndims, bool periodic, bool corners)
{
    hem_grid_options options = {.ndims = ndims};
    hem_field field = {.type = HEM_F64, .corners = corners};
    options.ranks[ndims - 1] = world_size % 2 == 0 && ndims > 1 ? 2 : 1;
    options.ranks[0] = world_size / options.ranks[ndims - 1];
    for (int axis = 0; axis < ndims; axis++) {
        options.ranks[axis] += options.ranks[axis] == 0;
        options.cells[axis] = options.ranks[axis] * (ndims < 5 ? 3 : 1) + 1;
        options.periodic[axis] = periodic;
        field.ghost[axis][0] = field.ghost[axis][1] = 1;
    }
    exchange(options, field);
}

START_TEST(one_layer_in_every_dimension)
{
    for (int ndims = 1; ndims <= HEM_MAX_DIMS; ndims++)
        for (int variant = 0; variant < 4; variant++)
            exchange_one_layer(ndims, variant / 2, variant % 2);
}

START_TEST(every_type_with_several_components)
{
    for (int type = 0; type < VALUE_TYPES; type++)
        for (int components = 1; components <= 3; components += 2)
            exchange((hem_grid_options){.ndims = 2, .cells = {11, 17}, .periodic = {false, true}},
                     (hem_field){.type = value_types[type],
                                 .components = components,
                                 .ghost = {{2, 2}, {1, 1}}});
}

START_TEST(ghosts_on_one_side_or_on_none)
{
    const hem_grid_options options = {.ndims = 2, .cells = {15, 16}, .periodic = {true, true}};
    exchange(options, (hem_field){.type = HEM_I32, .ghost = {{2, 0}, {0, 1}}, .corners = true});
    exchange(options, (hem_field){.type = HEM_I32, .ghost = {{0, 0}, {1, 2}}});
    exchange(options, (hem_field){.type = HEM_I32});
}

START_TEST(ghosts_reach_past_the_neighbor_and_round_the_axis)
{
    for (int periodic = 0; periodic < 2; periodic++)
        exchange((hem_grid_options){.ndims = 2,
                                    .cells = {world_size + 1, 2},
                                    .periodic = {periodic, true},
                                    .ranks = {world_size, 1}},
                 (hem_field){
                     .type = HEM_I64, .ghost = {{3, 2 * world_size + 3}, {5, 1}}, .corners = true});
}

START_TEST(ranks_without_cells_are_passed_over)
{
    exchange((hem_grid_options){.ndims = 2,
                                .cells = {(world_size + 1) / 2, 5},
                                .periodic = {true, true},
                                .ranks = {world_size, 1}},
             (hem_field){.type = HEM_F32, .ghost = {{1, 1}, {1, 1}}, .corners = true});
}

START_TEST(faces_of_many_chunks)
{
    const hem_field field = {.type = HEM_F64, .components = 5, .ghost = {{1, 1}, {0, 0}, {1, 1}}};
    /* One contiguous megabyte, and then faces in pieces that no chunk size divides. */
    exchange(
        (hem_grid_options){
            .ndims = 2, .cells = {world_size, 27001}, .periodic = {true}, .ranks = {world_size, 1}},
        (hem_field){.type = HEM_F64, .components = 5, .ghost = {{1, 1}}});
    assert_path_to(next_rank);
    exchange((hem_grid_options){.ndims = 3,
                                .cells = {101, 97, world_size + 1},
                                .periodic = {true, false, true},
                                .ranks = {1, 1, world_size}},
             field);
    assert_path_to(previous_rank);
}

static test_field random_field(uint64_t *state, int ndims)
{
    hem_grid_options options = {.ndims = ndims};
    hem_field field = {.type = value_types[draw(state, VALUE_TYPES)]};
    field.components = draw(state, 3);
    field.corners = draw(state, 2);
    for (int axis = 0; axis < ndims; axis++)
        options.ranks[axis] = 1;
    for (int left = world_size, factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            options.ranks[draw(state, ndims)] *= factor;
    for (int axis = 0; axis < ndims; axis++) {
        options.cells[axis] = 1 + draw(state, options.ranks[axis] * (8 - ndims));
        options.periodic[axis] = draw(state, 2);
        field.ghost[axis][0] = draw(state, ndims < 4 ? 4 : 2);
        field.ghost[axis][1] = draw(state, ndims < 5 ? 3 : 2);
    }
    return field_new(world, options, field);
}

START_TEST(random_fields_alone_and_several_to_a_plan)
{
    uint64_t state = (uint64_t)world_size;
    for (int round = 0; round < 24; round++) {
        test_field fields[MAX_FIELDS];
        const int count = 1 + round % MAX_FIELDS;
        for (int i = 0; i < count; i++)
            fields[i] = random_field(&state, 1 + draw(&state, HEM_MAX_DIMS));
        exchange_together(fields, count);
    }
}

START_TEST(a_plan_outlives_its_grid_and_its_description)
{
    const test_field square = field_square(world, 13);
    hem_field description = square.field;
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &description, 1, &plan));
    ASSERT_OK(hem_grid_free((hem_grid *)description.grid));
    memset(&description, 0xff, sizeof description);
    run_thrice(plan, &square, 1);
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(struct_size_is_the_stride_of_the_fields)
{
    const test_field squares[] = {field_square(world, 8), field_square(world, 9)};
    struct {
        hem_field field;
        int64_t of_a_later_version[3];
    } longer[] = {{.field = squares[0].field}, {.field = squares[1].field}};
    longer[0].field.struct_size = longer[1].field.struct_size = sizeof longer[0];
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &longer[0].field, 2, &plan));
    run_thrice(plan, squares, 2);
    ASSERT_OK(hem_plan_free(plan));
}

Suite *halos_suite(void)
{
    return JOB_SUITE(
        "halos", one_layer_in_every_dimension, every_type_with_several_components,
        ghosts_on_one_side_or_on_none, ghosts_reach_past_the_neighbor_and_round_the_axis,
        ranks_without_cells_are_passed_over, faces_of_many_chunks,
        random_fields_alone_and_several_to_a_plan, a_plan_outlives_its_grid_and_its_description,
        struct_size_is_the_stride_of_the_fields);
}

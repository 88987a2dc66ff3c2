/* What plans cost: no allocation while they run, and no limit that a thousand of them would meet.
 */
#include "support/allocations.h"
#include "support/buffer.h"
#include "support/field.h"
#include "support/job.h"

static void run_each_way(hem_plan *plan, void *array)
{
    ASSERT_OK(hem_plan_bind(plan, 0, array));
    ASSERT_OK(hem_plan_run(plan));
    ASSERT_OK(hem_plan_start(plan));
    ASSERT_OK(hem_plan_wait(plan));
    ASSERT_OK(hem_plan_start(plan));
    for (bool done = false; !done;)
        ASSERT_OK(hem_plan_test(plan, &done));
}

static void assert_runs_without_allocating(hem_plan *plan, void *array)
{
    const size_t before = allocations;
    for (int run = 0; run < 5; run++)
        run_each_way(plan, array);
    ck_assert_uint_eq(allocations, before);
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(running_a_plan_allocates_nothing)
{
    const test_field fields[] = {
        field_square(world, 12),
        field_new(world,
                  (hem_grid_options){.ndims = 2, .cells = {9, 40000}, .ranks = {world_size, 1}},
                  (hem_field){.type = HEM_F64, .ghost = {{1, 1}, {1, 1}}})};
    for (const test_field *f = fields; f < fields + COUNT(fields); f++) {
        hem_plan *plan;
        field_fill(f, 1);
        const size_t before = allocations;
        ASSERT_OK(hem_halo_plan(world, &f->field, 1, &plan));
        ck_assert_msg(allocations > before, "the counter does not see the library's allocations");
        assert_runs_without_allocating(plan, f->field.data);
        field_assert_exchanged(f, 1);
        ASSERT_OK(hem_reverse_plan(world, &f->field, 1, HEM_MAX, true, &plan));
        assert_runs_without_allocating(plan, f->field.data);
    }
}
END_TEST

START_TEST(running_an_unstructured_plan_allocates_nothing)
{
    const int64_t owned[] = {my_rank, 100 + my_rank, 200 + my_rank};
    const int64_t needed[] = {200 + next_rank, next_rank, previous_rank};
    double values[] = {my_rank, 100 + my_rank, 200 + my_rank, -1, -1, -1};
    const hem_id_grid_options options = {
        .owned = owned, .owned_count = 3, .needed = needed, .needed_count = 3};
    hem_grid *grid;
    hem_plan *plan;
    ASSERT_OK(hem_id_grid_create(world, &options, &grid));
    ASSERT_OK(hem_halo_plan(world, &(hem_field){.grid = grid, .type = HEM_F64}, 1, &plan));
    assert_runs_without_allocating(plan, values);
    for (size_t i = 0; i < COUNT(needed); i++)
        ck_assert_double_eq(values[3 + i], (double)needed[i]);
}
END_TEST

START_TEST(a_thousand_plans_are_in_flight_at_once)
{
    enum { PLANS = 1000 };
    static test_field fields[PLANS];
    static hem_plan *plans[PLANS];
    const test_field shape = field_square(world, 12);
    for (int i = 0; i < PLANS; i++) {
        fields[i] = shape;
        fields[i].field.data = buffer_new(shape.bytes);
        field_fill(&fields[i], i);
        ASSERT_OK(hem_halo_plan(world, &fields[i].field, 1, &plans[i]));
    }
    for (int i = 0; i < PLANS; i++)
        ASSERT_OK(hem_plan_start(plans[my_rank % 2 ? i : PLANS - 1 - i]));
    for (int i = 0; i < PLANS; i++) {
        const int at = (7 * i + 300 * my_rank) % PLANS;
        ASSERT_OK(hem_plan_wait(plans[at]));
        field_assert_exchanged(&fields[at], at);
    }
    assert_path_to(next_rank);
    for (int i = 0; i < PLANS; i++)
        ASSERT_OK(hem_plan_free(plans[i]));
}
END_TEST

int main(void)
{
    Suite *const suite = JOB_SUITE("costs", running_a_plan_allocates_nothing,
                                   running_an_unstructured_plan_allocates_nothing,
                                   a_thousand_plans_are_in_flight_at_once);
    return job_run(&suite, 1);
}

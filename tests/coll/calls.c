/* What does not depend on the algorithm: the cache, plans, types and operators. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>

#include "suites.h"

static recipe any_recipe(uint64_t *state, const operation *own)
{
    static const int scales[] = {40, 40, 3000, 40000};
    const hem_collective_kind kind = (hem_collective_kind)(1 + draw(state, HEM_ALLTOALLV));
    const int bytes = draw(state, scales[draw(state, COUNT(scales))]);
    return recipe_draw(state, world, kind, (size_t)bytes, own);
}

START_TEST(calls_that_come_back_before_and_after_they_have_left_the_cache)
{
    recipe recipes[45];
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT(recipes); i++)
        recipes[i] = any_recipe(&state, NULL);
    for (int round = 0; round < 150; round++)
        trial_run(world, recipes[draw(&state, COUNT(recipes))], BY_NAME);
}

/* Blocks of one or two bytes, so that lists often differ in a single size, or only in offsets. */
START_TEST(lists_that_change_from_call_to_call)
{
    uint64_t state = 2;
    for (hem_collective_kind kind = HEM_REDUCE_SCATTERV; kind <= HEM_ALLTOALLV; kind++)
        for (int round = 0; round < 40; round++) {
            recipe r = recipe_draw(&state, world, kind, 2, NULL);
            r.root = 0;
            r.seed %= 6;
            trial_run(world, r, BY_NAME);
        }
}

/* More counts than a team keeps, on either side of a cell's and a chunk's length and of the table's
   borders. Now and then a refused call comes between, and leaves its entry half read. */
START_TEST(counts_that_change_from_call_to_call)
{
    static const int scales[] = {60, 60, 600, 600, 5000, 70000};
    uint64_t state = 4;
    for (hem_collective_kind kind = HEM_BCAST; kind <= HEM_ALLTOALLV; kind++) {
        recipe r = recipe_draw(&state, world, kind, 0, NULL);
        for (int round = 0; round < 24; round++) {
            const int bytes = draw(&state, scales[draw(&state, COUNT(scales))]);
            r.count = (size_t)bytes / (r.operation ? r.operation->bytes : 1);
            r.seed += round % 8 == 0;
            if (round % 10 == 9) {
                trial t = trial_new(world, r, 0);
                t.call.count = SIZE_MAX;
                memset(t.lists, 0xff, 4 * (size_t)world_size * sizeof(size_t));
                ASSERT_STATUS(hem_collective_run(world, &t.call), HEM_ERR_ARGUMENT);
                trial_discard(&t);
            }
            trial_run(world, r, round % 3 ? BY_NAME : BY_STRUCT);
        }
    }
}

START_TEST(plans_in_flight_end_in_any_order)
{
    enum { PLANS = HEM_ALLTOALLV };
    hem_plan *plans[PLANS];
    trial trials[PLANS];
    uint64_t state = 3;
    for (int i = 0; i < PLANS; i++) {
        const size_t bytes = i % 3 ? 100 : 70001;
        trials[i] = trial_new(
            world, recipe_draw(&state, world, (hem_collective_kind)(i + 1), bytes, NULL), i);
        ASSERT_OK(hem_collective_plan(world, &trials[i].call, &plans[i]));
        memset(trials[i].lists, 0xff, 4 * (size_t)world_size * sizeof(size_t));
    }
    for (int i = 0; i < PLANS; i++)
        ASSERT_OK(hem_plan_start(plans[(i + 5 * my_rank) % PLANS]));
    trial_run(world, any_recipe(&state, NULL), BY_NAME);
    for (int i = 0; i < PLANS; i++) {
        const int next = (PLANS - i + 3 * my_rank) % PLANS;
        for (bool done = i % 2; !done;)
            ASSERT_OK(hem_plan_test(plans[next], &done));
        ASSERT_OK(hem_plan_wait(plans[next]));
        trial_end(&trials[next]);
        ASSERT_OK(hem_plan_free(plans[next]));
    }
}

START_TEST(a_plan_gets_its_buffers_later_and_outlives_its_operator)
{
    operation own = {.bytes = 24};
    operation_create(world, &own);
    trial t = trial_new(world, (recipe){.kind = HEM_SCAN, .operation = &own, .count = 100}, 1);
    hem_collective unbound = t.call;
    unbound.send = unbound.recv = NULL;
    hem_plan *plan = NULL;
    ASSERT_OK(hem_collective_plan(world, &unbound, &plan));
    ASSERT_OK(hem_op_free(world, own.op));
    operation other = {.bytes = 12, .commutes = true};
    operation_create(world, &other);

    ASSERT_STATUS(hem_plan_run(plan), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("hem_plan_bind");
    ASSERT_OK(hem_plan_bind(plan, 0, t.send.data));
    ASSERT_OK(hem_plan_bind(plan, 1, t.send.data + 24));
    ASSERT_STATUS(hem_plan_run(plan), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("overlap");
    ASSERT_OK(hem_plan_bind(plan, 1, t.recv.data));
    ASSERT_OK(hem_plan_run(plan));
    trial_end(&t);
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_op_free(world, other.op));
}

START_TEST(ranks_may_number_one_operator_differently)
{
    operation spare = {.bytes = 16}, own = {.bytes = 12};
    for (int i = 0; i < my_rank % 3; i++) {
        operation_create(world, &spare);
        ASSERT_OK(hem_op_free(world, spare.op));
    }
    operation_create(world, &own);
    for (calling manner = BY_NAME; manner <= BY_PLAN; manner++)
        trial_run(world, (recipe){.kind = HEM_ALLREDUCE, .operation = &own, .count = 7}, manner);
    ASSERT_OK(hem_op_free(world, own.op));
}

static const size_t bytes_of[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};

/* A small whole number. A complex one is real. */
static void encode(unsigned char *to, hem_type type, int64_t value)
{
    const float single = (float)value;
    const double wide = (double)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    const uint16_t brain = (uint16_t)(bits >> 16);
    const uint16_t half = value ? (uint16_t)((bits >> 13) - ((127 - 15) << 10)) : 0;
    if (type <= HEM_U64)
        memcpy(to, &value, bytes_of[type]);
    else if (type <= HEM_BF16)
        memcpy(to, type == HEM_F16 ? &half : &brain, sizeof half);
    else if (type == HEM_F32 || type == HEM_COMPLEX_F32)
        memcpy(to, &single, sizeof single);
    else
        memcpy(to, &wide, sizeof wide);
}

/* At most four ranks count, so that even bfloat16 is exact. */
static int64_t contribution(int rank, int index, hem_type type, hem_op op)
{
    uint64_t state = (uint64_t)(rank * 1009 + index) * 0x9e3779b97f4a7c15U;
    if ((rank + index) % world_size >= 4)
        return op != HEM_SUM;
    return draw(&state, 4) - (type <= HEM_U64);
}

static int64_t apply(hem_type type, hem_op op, int64_t a, int64_t b)
{
    const bool is_unsigned = type >= HEM_U8 && type <= HEM_U64;
    const bool less = is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
    const int64_t results[] = {[HEM_SUM] = a + b,
                               [HEM_PRODUCT] = a * b,
                               [HEM_MIN] = less ? a : b,
                               [HEM_MAX] = less ? b : a,
                               [HEM_MINLOC] = less ? a : b,
                               [HEM_MAXLOC] = less ? b : a,
                               [HEM_BIT_AND] = a & b,
                               [HEM_BIT_OR] = a | b,
                               [HEM_BIT_XOR] = a ^ b,
                               [HEM_LOGICAL_AND] = a && b,
                               [HEM_LOGICAL_OR] = a || b,
                               [HEM_LOGICAL_XOR] = !a != !b,
                               [HEM_MINLOC32] = less ? a : b,
                               [HEM_MAXLOC32] = less ? b : a};
    return results[op];
}

/* Locations fall as ranks rise, so that a tie goes to the last rank; padding rises. */
static void reduce_type(hem_type type, hem_op op)
{
    enum { VALUES = 37, PAIR_BYTES = 16 };
    const bool located = op == HEM_MINLOC || op == HEM_MAXLOC || op >= HEM_MINLOC32;
    const hem_type place = op >= HEM_MINLOC32 ? HEM_I32 : HEM_I64;
    const size_t half = bytes_of[type] > bytes_of[place] ? bytes_of[type] : bytes_of[place];
    const size_t stride = located ? 2 * half : bytes_of[type];
    _Alignas(16) unsigned char data[VALUES * PAIR_BYTES];
    memset(data, located ? 0x11 * (my_rank + 1) : 0, sizeof data);
    for (int i = 0; i < VALUES; i++) {
        encode(data + (size_t)i * stride, type, contribution(my_rank, i, type, op));
        if (located)
            encode(data + (size_t)i * stride + half, place, -my_rank);
    }
    ASSERT_OK(hem_allreduce(world, data, data, VALUES, type, op));
    for (int i = 0; i < VALUES; i++) {
        int64_t result = contribution(0, i, type, op), location = 0;
        for (int rank = 1; rank < world_size; rank++) {
            result = apply(type, op, result, contribution(rank, i, type, op));
            location = result == contribution(rank, i, type, op) ? -rank : location;
        }
        unsigned char expected[PAIR_BYTES] = {0};
        encode(expected, type, result);
        const unsigned char *const got = data + (size_t)i * stride;
        if (memcmp(got, expected, bytes_of[type]) != 0 ||
            (located && memcmp(got + half, &location, bytes_of[place]) != 0))
            ck_abort_msg("value %d of type %d is wrong after operator %d", i, type, op);
    }
}

START_TEST(every_type_with_every_operator)
{
    for (hem_type type = HEM_I8; type <= HEM_COMPLEX_F64; type++) {
        const hem_op last = type <= HEM_U64   ? HEM_LOGICAL_XOR
                            : type <= HEM_F64 ? HEM_MAXLOC
                                              : HEM_PRODUCT;
        for (hem_op op = HEM_SUM; op <= HEM_MAXLOC32; op++)
            if (op <= last || (op >= HEM_MINLOC32 && type <= HEM_F64))
                reduce_type(type, op);
            else
                ASSERT_STATUS(hem_allreduce(world, NULL, NULL, 0, type, op), HEM_ERR_ARGUMENT);
    }
}

/* Rank 0 is the root. Elsewhere MPI would ignore recv in the gather, and send in the scatter. */
START_TEST(one_buffer_means_in_place_off_the_root_too)
{
    int *const blocks = buffer_new((size_t)world_size * sizeof *blocks);
    for (int rank = 0; rank < world_size; rank++)
        blocks[rank] = 100 * my_rank + rank;
    ASSERT_OK(hem_gather(world, blocks, blocks, sizeof *blocks, 0));
    for (int rank = 0; rank < world_size; rank++) {
        ck_assert_int_eq(blocks[rank], 100 * (my_rank == 0 ? rank : my_rank) + rank);
        blocks[rank] = my_rank == 0 ? rank : -1;
    }
    ASSERT_OK(hem_scatter(world, blocks, blocks, sizeof *blocks, 0));
    for (int rank = 0; rank < world_size; rank++)
        ck_assert_int_eq(blocks[rank], my_rank == 0 || rank == my_rank ? rank : -1);
}

/* With the traps of a debug build. Nobody's own arithmetic on these values would spring one. */
START_TEST(quiet_nans_and_infinities_spring_no_trap)
{
    enum { VALUES = 41, TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
    double values[VALUES], results[VALUES], sum = 0;
    for (int i = 0; i < VALUES; i++)
        values[i] = i % 2 ? INFINITY : i / 2 % world_size == my_rank ? NAN : 1;
    feclearexcept(TRAPS);
    feenableexcept(TRAPS);
    for (hem_op op = HEM_SUM; op <= HEM_MAX; op++) {
        ASSERT_OK(hem_allreduce(world, values, results, VALUES, HEM_F64, op));
        for (int i = 0; i < VALUES; i++)
            ck_assert(i % 2 ? results[i] == INFINITY : isnan(results[i]));
    }
    ASSERT_OK(hem_dot_exact(world, values, values, VALUES, &sum));
    ck_assert(isnan(sum));
    for (int ndims = 1; ndims <= HEM_MAX_DIMS; ndims++) {
        const hem_grid_options options = {.ndims = ndims, .cells = {1 << 30, 1, 2, 1, 3, 1 << 20}};
        hem_grid *grid = NULL;
        ASSERT_OK(hem_grid_create(world, &options, &grid));
        ASSERT_OK(hem_grid_free(grid));
    }
    fedisableexcept(TRAPS);
}

/* A rank then copies its own block in pieces, of which the last is short. */
START_TEST(blocks_beyond_the_slots)
{
    static const hem_collective_kind kinds[] = {HEM_GATHER, HEM_SCATTER, HEM_ALLGATHER,
                                                HEM_ALLTOALL};
    for (size_t i = 0; i < COUNT(kinds); i++)
        trial_run(world, (recipe){.kind = kinds[i], .count = (1 << 20) + 9, .root = world_size - 1},
                  BY_NAME);
}

START_TEST(the_variable_forces_an_algorithm)
{
    setenv("HEM_ALGORITHM", "halving", 1);
    hem_team *const other = job_reversed_world((hem_options){0});
    unsetenv("HEM_ALGORITHM");
    ck_assert_int_eq(trial_run(other, (recipe){.kind = HEM_BCAST, .count = 9}, BY_NAME),
                     HEM_ALGORITHM_HALVING);
    ASSERT_OK(hem_finalize(other));
}

Suite *calls_suite(void)
{
    return JOB_SUITE("calls", calls_that_come_back_before_and_after_they_have_left_the_cache,
                     lists_that_change_from_call_to_call, counts_that_change_from_call_to_call,
                     plans_in_flight_end_in_any_order,
                     a_plan_gets_its_buffers_later_and_outlives_its_operator,
                     ranks_may_number_one_operator_differently, every_type_with_every_operator,
                     one_buffer_means_in_place_off_the_root_too, blocks_beyond_the_slots,
                     quiet_nans_and_infinities_spring_no_trap, the_variable_forces_an_algorithm);
}

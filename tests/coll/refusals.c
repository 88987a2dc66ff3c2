/* Wrong arguments, and ranks that disagree. */
#include "suites.h"
#include "support/field.h"

#define ASSERT_FAILS(call, status, text)                                                           \
    do {                                                                                           \
        ASSERT_STATUS(call, status);                                                               \
        ASSERT_ERROR_SAYS(text);                                                                   \
    } while (0)
#define ASSERT_REFUSED(call, text) ASSERT_FAILS(call, HEM_ERR_ARGUMENT, text)

static size_t *list_of(size_t value)
{
    size_t *const list = buffer_new((size_t)world_size * sizeof *list);
    for (int rank = 0; rank < world_size; rank++)
        list[rank] = value;
    return list;
}

static void *blocks_new(void)
{
    return buffer_new(16 * (size_t)world_size);
}

static void refuse_in_every_form(hem_collective call, const char *text)
{
    hem_plan *plan = NULL;
    hem_algorithm algorithm;
    ASSERT_REFUSED(hem_collective_run(world, &call), text);
    ASSERT_REFUSED(hem_collective_algorithm(world, &call, &algorithm), text);
    ASSERT_REFUSED(hem_collective_plan(world, &call, &plan), text);
    ck_assert_ptr_null(plan);
}

START_TEST(wrong_kinds_roots_types_and_sizes)
{
    char *const a = blocks_new(), *const b = blocks_new();
    refuse_in_every_form((hem_collective){0}, "kind is 0");
    refuse_in_every_form((hem_collective){.kind = HEM_ALLTOALLV + 1}, "kind is 17");
    refuse_in_every_form((hem_collective){.kind = HEM_BCAST, .root = -1}, "root is -1");
    refuse_in_every_form((hem_collective){.kind = HEM_GATHERV, .root = world_size}, "give a rank");
    refuse_in_every_form((hem_collective){.kind = HEM_SCAN, .op = HEM_SUM}, "give a hem_type");
    refuse_in_every_form((hem_collective){.kind = HEM_BCAST, .type = 99}, "the type is 99");
    refuse_in_every_form((hem_collective){.kind = HEM_REDUCE, .type = HEM_I8, .op = HEM_REPLACE},
                         "give one that reduces");
    refuse_in_every_form((hem_collective){.kind = HEM_BCAST, .memory = 9}, "memory");
    refuse_in_every_form((hem_collective){.kind = HEM_ALLTOALL, .count = SIZE_MAX}, "2^56");
    refuse_in_every_form((hem_collective){.kind = HEM_ALLGATHERV}, "sizes to receive is NULL");
    ASSERT_REFUSED(hem_allreduce(world, a, b, SIZE_MAX / 8 + 2, HEM_F64, HEM_SUM), "2^56");
    ASSERT_REFUSED(hem_allgatherv(world, a, b, list_of(SIZE_MAX), NULL), "a block's size");
    ASSERT_REFUSED(hem_allgatherv(world, a, b, list_of(1), list_of(SIZE_MAX)), "a block's offset");
    ASSERT_REFUSED(hem_collective_run(world, NULL), "collective is NULL");
    ASSERT_REFUSED(hem_collective_algorithm(world, &(hem_collective){0}, NULL),
                   "algorithm is NULL");
    ASSERT_REFUSED(hem_collective_plan(world, &(hem_collective){0}, NULL), "plan is NULL");
}

/* The second time, each call is in the cache. */
START_TEST(wrong_buffers_and_lists)
{
    char *const a = blocks_new(), *const b = blocks_new();
    const size_t *const four = list_of(4), *const five = list_of(5);
    for (int round = 0; round < 2; round++) {
        ASSERT_REFUSED(hem_alltoall(world, NULL, b, 4), "hem_alltoall: send is NULL");
        ASSERT_REFUSED(hem_alltoall(world, a, NULL, 4), "recv is NULL");
        ASSERT_REFUSED(hem_alltoall(world, NULL, NULL, 4), "is NULL");
        ASSERT_REFUSED(hem_alltoall(world, a, a + 4 * (size_t)world_size - 1, 4), "overlap");
        ASSERT_OK(hem_alltoall(world, a, a + 4 * (size_t)world_size, 4));
        ASSERT_REFUSED(hem_alltoallv(world, a, NULL, NULL, b, four, NULL), "to send is NULL");
        ASSERT_REFUSED(hem_alltoallv(world, a, four, NULL, b, NULL, NULL), "to receive is NULL");
        ASSERT_REFUSED(hem_alltoallv(world, a, five, NULL, b, four, NULL), "another size");
        ASSERT_REFUSED(hem_alltoallv(world, a, five, NULL, a, four, NULL), "in place");
        ASSERT_OK(hem_alltoallv(world, a, four, NULL, b, four, NULL));
        ASSERT_OK(hem_alltoallv(world, a, four, NULL, a, four, NULL));
    }
    ASSERT_REFUSED(hem_bcast(world, NULL, 1, 0), "data is NULL");
    ASSERT_REFUSED(hem_gather(world, a, NULL, 1, my_rank), "recv is NULL");
    ASSERT_REFUSED(hem_scatter(world, NULL, b, 1, my_rank), "send is NULL");
    ASSERT_REFUSED(hem_gatherv(world, a, 5, b, four, NULL, my_rank), "(5 and 4 bytes)");
    ASSERT_REFUSED(hem_scatterv(world, a, four, NULL, b, 5, my_rank), "(5 and 4 bytes)");
    ASSERT_REFUSED(hem_gatherv(world, a, 4, a, NULL, NULL, 0), "to receive is NULL");
    ASSERT_REFUSED(hem_reduce_scatterv(world, a, b, NULL, HEM_I8, HEM_SUM), "is NULL");
}

static void keep_left(void *out, const void *left, const void *right, size_t count, void *arg)
{
    (void)right, (void)arg;
    memmove(out, left, count);
}

START_TEST(wrong_operators)
{
    hem_op op;
    ASSERT_REFUSED(hem_op_create(world, NULL, NULL, 1, true, &op), "function is NULL");
    ASSERT_REFUSED(hem_op_create(world, keep_left, NULL, 1, true, NULL), "op is NULL");
    ASSERT_REFUSED(hem_op_create(world, keep_left, NULL, 0, true, &op), "give 1 to 2048");
    ASSERT_REFUSED(hem_op_create(world, keep_left, NULL, 2049, true, &op), "give 1 to 2048");
    ASSERT_OK(hem_op_create(world, keep_left, NULL, 1, false, &op));

    const test_field square = field_square(world, 20);
    hem_plan *plan = NULL;
    ASSERT_REFUSED(hem_reverse_plan(world, &square.field, 1, op, false, &plan), "for collectives");
    static const hem_op on_pairs[] = {HEM_MINLOC, HEM_MAXLOC, HEM_MINLOC32, HEM_MAXLOC32};
    const test_field target = field_square(world, 20);
    for (size_t i = 0; i < COUNT(on_pairs); i++) {
        ASSERT_REFUSED(hem_reverse_plan(world, &square.field, 1, on_pairs[i], false, &plan),
                       "for collectives");
        ASSERT_REFUSED(
            hem_redistribute_plan(world, &square.field, &target.field, 1, on_pairs[i], &plan),
            "for collectives");
    }

    uint8_t value = (uint8_t)(my_rank + 7);
    ASSERT_OK(hem_allreduce(world, &value, &value, 1, 0, op));
    ck_assert_uint_eq(value, 7);
    ASSERT_OK(hem_op_free(world, op));
    ASSERT_REFUSED(hem_allreduce(world, &value, &value, 1, 0, op), "freed");
    ASSERT_REFUSED(hem_op_free(world, op), "freed");
    ASSERT_REFUSED(hem_op_free(world, HEM_SUM), "hem_op_create");
}

static void assert_plans_differ(hem_collective usual, hem_collective odd, const char *text)
{
    hem_plan *plan = NULL;
    ASSERT_FAILS(hem_collective_plan(world, my_rank == world_size - 1 ? &odd : &usual, &plan),
                 HEM_ERR_MISMATCH, text);
    ck_assert_ptr_null(plan);
}

START_TEST(plans_whose_arguments_differ_between_ranks)
{
    if (world_size == 1)
        return;
    const hem_collective sum = {.kind = HEM_REDUCE, .count = 2, .type = HEM_I32, .op = HEM_SUM};
    static const char *const texts[] = {"kind is", "count is", "HEM_F32", "HEM_MAX", "root is"};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_plans_differ(sum,
                            (hem_collective){.kind = i == 0 ? HEM_SCAN : sum.kind,
                                             .count = sum.count + (i == 1),
                                             .type = i == 2 ? HEM_F32 : sum.type,
                                             .op = i == 3 ? HEM_MAX : sum.op,
                                             .root = i == 4},
                            texts[i]);

    assert_plans_differ((hem_collective){.kind = HEM_SCAN, .type = HEM_F64, .op = HEM_MINLOC},
                        (hem_collective){.kind = HEM_SCAN, .type = HEM_F64, .op = HEM_MINLOC32},
                        "HEM_MINLOC32");

    operation narrow = {.bytes = 12}, wide = {.bytes = 24};
    operation_create(world, &narrow);
    operation_create(world, &wide);
    assert_plans_differ((hem_collective){.kind = HEM_SCAN, .count = 2, .op = narrow.op},
                        (hem_collective){.kind = HEM_SCAN, .count = 1, .op = wide.op},
                        "the size of a value");
    hem_plan *plan = NULL;
    ASSERT_REFUSED(hem_collective_plan(world, my_rank == 1 ? NULL : &sum, &plan),
                   "collective is NULL");
}

static int gather(const void *mine, void *all, size_t bytes, void *team)
{
    return hem_allgather(team, mine, all, bytes) != HEM_OK;
}

START_TEST(worlds_whose_algorithms_differ)
{
    hem_options options = {.rank = my_rank,
                           .size = world_size,
                           .allgather = gather,
                           .allgather_arg = world,
                           .algorithm = my_rank ? HEM_ALGORITHM_RING : HEM_ALGORITHM_BRUCK};
    hem_team *other = NULL;
    if (world_size > 1)
        ASSERT_FAILS(hem_init(&options, &other), HEM_ERR_MISMATCH, "HEM_ALGORITHM is");
    options.algorithm = 99;
    ASSERT_REFUSED(hem_init(&options, &other), "HEM_ALGORITHM");
    ck_assert_ptr_null(other);
}

/* Rank 1 sends `sent` bytes where rank 0 expects `expected`. A rank that only sends may learn of it
   in its next call. An overrun shows in the guards of the buffer. */
static void disagree(size_t sent, size_t expected, calling manner)
{
    hem_team *const other = job_reversed_world((hem_options){0}), *copy = NULL;
    ASSERT_OK(hem_team_dup(other, &copy));
    size_t *const counts = list_of(0);
    counts[1] = expected;
    const hem_collective call = {.kind = HEM_GATHERV,
                                 .send = buffer_with(sent, 1),
                                 .recv = buffer_new(expected),
                                 .count = hem_rank(other) == 1 ? sent : 0,
                                 .recv_counts = counts};
    hem_plan *plan = NULL;
    if (manner == BY_PLAN)
        ASSERT_OK(hem_collective_plan(copy, &call, &plan));
    /* Or the news could reach a slow rank in one of the calls above. */
    ASSERT_OK(hem_barrier(world));
    const hem_status status = plan ? hem_plan_run(plan) : hem_collective_run(copy, &call);
    if (hem_rank(other) == 0)
        ASSERT_FAILS(status, HEM_ERR_MISMATCH, "with matching arguments");
    ASSERT_STATUS(hem_barrier(other), HEM_ERR_MISMATCH);
    hem_team *none = NULL;
    ASSERT_STATUS(hem_team_dup(copy, &none), HEM_ERR_MISMATCH);
    ASSERT_STATUS(hem_team_free(copy), HEM_ERR_MISMATCH);
    ASSERT_STATUS(hem_finalize(other), HEM_ERR_MISMATCH);
}

START_TEST(sizes_that_differ_break_the_world_and_overrun_nothing)
{
    static const size_t sizes[][2] = {{9, 8},           {8, 9}, {3000, 16}, {600000, 300000},
                                      {262144, 524288}, {0, 8}, {8, 0}};
    for (size_t i = 0; world_size > 1 && i < COUNT(sizes); i++)
        disagree(sizes[i][0], sizes[i][1], i % 2 ? BY_PLAN : BY_STRUCT);
}

/* The two kinds of pair have the same size here, so only the signature tells them apart. */
START_TEST(pairs_that_differ_in_their_locations_are_a_mismatch)
{
    hem_team *const other = job_reversed_world((hem_options){0});
    double pair[2] = {0};
    const hem_status status =
        hem_allreduce(other, pair, pair, 1, HEM_F64, my_rank == 1 ? HEM_MAXLOC32 : HEM_MAXLOC);
    if (world_size > 1)
        ASSERT_FAILS(status, HEM_ERR_MISMATCH, "by HEM_MAXLOC32");
    ASSERT_STATUS(hem_finalize(other), status);
}

Suite *refusals_suite(void)
{
    return JOB_SUITE("refusals", wrong_kinds_roots_types_and_sizes, wrong_buffers_and_lists,
                     wrong_operators, plans_whose_arguments_differ_between_ranks,
                     worlds_whose_algorithms_differ);
}

Suite *mismatches_suite(void)
{
    return JOB_SUITE("mismatches", sizes_that_differ_break_the_world_and_overrun_nothing,
                     pairs_that_differ_in_their_locations_are_a_mismatch);
}

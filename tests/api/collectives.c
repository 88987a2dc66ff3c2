/* Barrier, broadcast and allreduce. */
#include <math.h>
#include <time.h>

#include "suites.h"
#include "support/value.h"

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The ranks are on one machine, and so have one clock. */
START_TEST(nobody_leaves_a_barrier_before_the_last_has_entered)
{
    for (int late = 0; late < world_size; late++) {
        if (my_rank == late)
            dawdle(3);
        int64_t entered = nanoseconds();
        ASSERT_OK(hem_barrier(world));
        const int64_t left = nanoseconds();
        ASSERT_OK(hem_bcast(world, &entered, sizeof entered, late));
        ck_assert_int_ge(left, entered);
    }
}

static void broadcast(size_t bytes, int root, int seed)
{
    void *data = buffer_with(bytes, my_rank == root ? seed : BLANK);
    ASSERT_OK(hem_bcast(world, data, bytes, root));
    ASSERT_PATTERN(data, bytes, seed);
    memset(data, 0, bytes);
}

START_TEST(every_root_broadcasts_every_length)
{
    for (int root = 0; root < world_size; root++)
        for (int i = 0; i < LENGTHS; i++)
            if (lengths[i] < HUGE_BYTES || root == world_size / 2)
                broadcast(lengths[i], root, root + i);
    ASSERT_OK(hem_bcast(world, NULL, 0, 0));
}

START_TEST(broadcasts_of_each_length_up_to_two_cache_lines)
{
    for (int bytes = 0; bytes <= 129; bytes++)
        broadcast((size_t)bytes, bytes % world_size, bytes);
}

START_TEST(a_root_that_runs_ahead_overwrites_nothing)
{
    static const size_t sizes[] = {INLINE_BYTES, EAGER_BYTES, 70001};
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int round = 0; round < 24; round++) {
            if (round % 12 == 0 && my_rank == (round ? 1 : world_size - 1))
                dawdle(4);
            broadcast(sizes[i], 0, round);
        }
}

/* Whatever room one-way traffic leaves on one side must come back when the traffic turns. */
START_TEST(bursts_of_broadcasts_change_direction)
{
    const int other_root = 1 % world_size;
    for (int burst = 1; burst <= 20; burst++) {
        for (int i = 0; i < burst; i++)
            broadcast(100, other_root, i);
        for (int i = 0; i < 20; i++)
            broadcast(100, 0, i);
    }
}

/* Of either sign, and as wide as the type allows while every sum stays exact. */
static int64_t contribution(int rank, size_t index, hem_type type, int seed)
{
    const uint32_t mixed =
        (uint32_t)(index + (size_t)seed + 1) * 0x9e3779b1U * (2U * (uint32_t)rank + 1);
    const int64_t small = (int64_t)(mixed >> 16) - 32768;
    return type_bytes(type) == 8 ? small * 4294967311 : small;
}

static int64_t reduction(size_t index, hem_type type, hem_op op, int seed)
{
    int64_t result = contribution(0, index, type, seed);
    for (int rank = 1; rank < world_size; rank++) {
        const int64_t value = contribution(rank, index, type, seed);
        if (op == HEM_SUM)
            result += value;
        else if (op == HEM_MIN ? value < result : value > result)
            result = value;
    }
    return result;
}

static void reduce(size_t count, hem_type type, hem_op op, bool in_place)
{
    static int seed;
    seed++;
    void *send = buffer_new(count * type_bytes(type));
    void *recv = in_place ? send : buffer_new(count * type_bytes(type));
    for (size_t i = 0; i < count; i++)
        value_store(send, i, type, contribution(my_rank, i, type, seed));
    ASSERT_OK(hem_allreduce(world, send, recv, count, type, op));
    for (size_t i = 0; i < count; i++) {
        if (!value_equals(recv, i, type, reduction(i, type, op, seed)))
            ck_abort_msg("result %zu of %zu is wrong (type %d, operator %d, %sin place)", i, count,
                         type, op, in_place ? "" : "not ");
        if (!in_place && !value_equals(send, i, type, contribution(my_rank, i, type, seed)))
            ck_abort_msg("value %zu of the %zu that were sent has changed", i, count);
    }
}

START_TEST(allreduce_of_every_type_and_operator)
{
    static const size_t counts[] = {1, 3, 67, 2051};
    for (int type = 0; type < VALUE_TYPES; type++)
        for (int op = 0; op < VALUE_OPS; op++)
            for (size_t i = 0; i < COUNT(counts); i++) {
                reduce(counts[i], value_types[type], value_ops[op], false);
                reduce(counts[i], value_types[type], value_ops[op], true);
            }
}

START_TEST(allreduce_of_every_length)
{
    for (size_t count = 0; count <= 18; count++) {
        reduce(count, HEM_I32, HEM_SUM, count % 2);
        reduce(count, HEM_F64, HEM_SUM, !(count % 2));
    }
    for (size_t i = 0; i < LENGTHS; i++) {
        reduce(lengths[i] / 8, HEM_F64, HEM_SUM, true);
        if (lengths[i] < HUGE_BYTES)
            reduce(lengths[i] / 4, HEM_F32, HEM_MAX, false);
    }
    reduce(RENDEZVOUS_BYTES / 4, HEM_I64, HEM_SUM, false);
    ASSERT_OK(hem_allreduce(world, NULL, NULL, 0, HEM_F64, HEM_SUM));
}

START_TEST(integers_wrap_around)
{
    int32_t narrow = INT32_MAX;
    int64_t wide = INT64_MAX;
    ASSERT_OK(hem_allreduce(world, &narrow, &narrow, 1, HEM_I32, HEM_SUM));
    ASSERT_OK(hem_allreduce(world, &wide, &wide, 1, HEM_I64, HEM_SUM));
    ck_assert_uint_eq((uint32_t)narrow, (uint32_t)((int64_t)INT32_MAX * world_size));
    ck_assert_uint_eq((uint64_t)wide, (uint64_t)INT64_MAX * (uint64_t)world_size);
}

/* Each rank in turn comes late, which would show a result that depends on the order of arrival. */
static void assert_same_bits(const double *send, size_t count, hem_op op)
{
    const size_t bytes = count * sizeof *send;
    void *first = buffer_new(bytes), *again = buffer_new(bytes);
    ASSERT_OK(hem_allreduce(world, send, first, count, HEM_F64, op));
    ASSERT_OK(hem_bcast(world, first, bytes, 0));
    for (int late = 0; late < world_size; late++) {
        if (my_rank == late)
            dawdle(1);
        ASSERT_OK(hem_allreduce(world, send, again, count, HEM_F64, op));
        ck_assert_msg(memcmp(first, again, bytes) == 0, "%zu values, operator %d", count, op);
    }
}

START_TEST(rounded_sums_have_the_same_bits_everywhere_and_always)
{
    static const size_t counts[] = {4, 301, 20011};
    uint64_t state = (uint64_t)my_rank;
    for (size_t c = 0; c < COUNT(counts); c++) {
        double *send = buffer_new(counts[c] * sizeof *send);
        for (size_t i = 0; i < counts[c]; i++) {
            const double fraction = (draw(&state, 2001) - 1000) / 7.0;
            send[i] = ldexp(fraction, draw(&state, 20));
        }
        assert_same_bits(send, counts[c], HEM_SUM);
    }
}

/* With these, even a minimum or a sum of two depends on which operand comes first. */
START_TEST(zeros_and_nans_have_the_same_bits_everywhere)
{
    static const double awkward[] = {0.0, -0.0, NAN, -NAN, 1.0};
    double send[100];
    for (size_t i = 0; i < COUNT(send); i++)
        send[i] = awkward[(i + (size_t)my_rank * (1 + i / COUNT(awkward))) % COUNT(awkward)];
    for (hem_op op = HEM_SUM; op <= HEM_MAX; op++) {
        assert_same_bits(send, 4, op);
        assert_same_bits(send, COUNT(send), op);
    }
}

START_TEST(mixed_collectives_run_back_to_back)
{
    static const int scales[] = {8, 64, 2000, 40000};
    uint64_t state = 1;
    for (int round = 0; round < 200; round++) {
        const size_t bytes = (size_t)draw(&state, scales[draw(&state, COUNT(scales))]);
        const int kind = draw(&state, 5), root = draw(&state, world_size);
        if (draw(&state, 40 * world_size) == my_rank)
            dawdle(1);
        if (kind == 0)
            ASSERT_OK(hem_barrier(world));
        else if (kind < 3)
            broadcast(bytes, root, round);
        else
            reduce(bytes / 4, value_types[round % VALUE_TYPES], value_ops[round % VALUE_OPS],
                   kind == 3);
    }
}

Suite *collectives_suite(void)
{
    return JOB_SUITE(
        "collectives", nobody_leaves_a_barrier_before_the_last_has_entered,
        every_root_broadcasts_every_length, broadcasts_of_each_length_up_to_two_cache_lines,
        a_root_that_runs_ahead_overwrites_nothing, bursts_of_broadcasts_change_direction,
        allreduce_of_every_type_and_operator, allreduce_of_every_length, integers_wrap_around,
        rounded_sums_have_the_same_bits_everywhere_and_always,
        zeros_and_nans_have_the_same_bits_everywhere, mixed_collectives_run_back_to_back);
}

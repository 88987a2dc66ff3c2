/* Message plans, and the life of any plan: binding, starting, waiting and freeing. */
#include <sys/mman.h>

#include "suites.h"

static hem_transfer send_to(int peer, size_t bytes)
{
    return (hem_transfer){sizeof(hem_transfer), peer, false, buffer_new(bytes), bytes, HEM_HOST};
}

static hem_transfer receive_from(int peer, size_t bytes)
{
    return (hem_transfer){sizeof(hem_transfer), peer, true, buffer_new(bytes), bytes, HEM_HOST};
}

static hem_plan *message_plan(const hem_transfer *transfers, size_t count)
{
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(world, transfers, count, &plan));
    return plan;
}

static hem_plan *halo_plan(const test_field *field)
{
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &field->field, 1, &plan));
    return plan;
}

START_TEST(every_length_goes_round_a_ring)
{
    for (size_t i = 0; i < LENGTHS; i++) {
        const size_t bytes = lengths[i];
        const hem_transfer ring[] = {send_to(next_rank, bytes), receive_from(previous_rank, bytes)};
        hem_plan *plan = message_plan(ring, 2);
        for (int run = 0; run < (bytes < HUGE_BYTES ? 3 : 1); run++) {
            pattern_fill(ring[0].data, bytes, my_rank + run);
            ASSERT_OK(hem_plan_run(plan));
            ASSERT_PATTERN(ring[1].data, bytes, previous_rank + run);
        }
        if (bytes > 0)
            assert_path_to(next_rank);
        ASSERT_OK(hem_plan_free(plan));
    }
}

/* The two directions of a pair differ in length, from nothing to many chunks. */
static size_t length_between(int source, int dest, int n)
{
    return lengths[(source * 5 + dest * 3 + n * 7) % (LENGTHS - 1)];
}

static int seed_between(int source, int dest, int n)
{
    return (n * world_size + source) * world_size + dest;
}

START_TEST(the_nth_send_goes_to_the_nth_receive)
{
    const int each = 3, count = each * world_size;
    hem_transfer *sends = buffer_new(2 * (size_t)count * sizeof *sends), *receives = sends + count;
    for (int i = 0; i < count; i++) {
        const int dest = i % world_size, source = world_size - 1 - i / each;
        sends[i] = send_to(dest, length_between(my_rank, dest, i / world_size));
        receives[i] = receive_from(source, length_between(source, my_rank, i % each));
    }
    hem_plan *plan = message_plan(sends, 2 * (size_t)count);
    for (int run = 0; run < 3; run++) {
        for (int i = 0; i < count; i++)
            pattern_fill(sends[i].data, sends[i].bytes,
                         seed_between(my_rank, sends[i].peer, i / world_size) + run);
        ASSERT_OK(hem_plan_run(plan));
        for (int i = 0; i < count; i++)
            ASSERT_PATTERN(receives[i].data, receives[i].bytes,
                           seed_between(receives[i].peer, my_rank, i % each) + run);
    }
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(sends_may_share_their_data)
{
    hem_transfer transfers[] = {send_to(next_rank, 99), send_to(previous_rank, 99),
                                receive_from(previous_rank, 99), receive_from(next_rank, 99)};
    transfers[0].data = transfers[1].data = buffer_with(99, my_rank);
    hem_plan *plan = message_plan(transfers, 4);
    ASSERT_OK(hem_plan_run(plan));
    ASSERT_PATTERN(transfers[2].data, 99, previous_rank);
    ASSERT_PATTERN(transfers[3].data, 99, next_rank);
    ASSERT_OK(hem_plan_free(plan));
}

/* The ranks form a line, whose ends talk to no rank. */
START_TEST(a_sender_that_runs_ahead_overwrites_nothing)
{
    static const size_t sizes[] = {INLINE_BYTES, EAGER_BYTES, 70001};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const hem_transfer line[] = {send_to(next_rank ? next_rank : HEM_NO_RANK, sizes[i]),
                                     receive_from(my_rank ? previous_rank : HEM_NO_RANK, sizes[i])};
        hem_plan *plan = message_plan(line, 2);
        for (int run = 0; run < 20; run++) {
            if (next_rank == 0 && run % 10 == 1)
                dawdle(3);
            pattern_fill(line[0].data, sizes[i], my_rank + run);
            ASSERT_OK(hem_plan_run(plan));
            ASSERT_PATTERN(line[1].data, sizes[i], my_rank ? previous_rank + run : BLANK);
        }
        ASSERT_OK(hem_plan_free(plan));
    }
}

START_TEST(a_rank_may_have_nothing_to_transfer)
{
    const int last = world_size - 1;
    const hem_transfer pair[] = {send_to(last - my_rank, 8), receive_from(last - my_rank, 8)};
    const bool involved = my_rank == 0 || my_rank == last;
    pattern_fill(pair[0].data, 8, my_rank);
    hem_plan *plan = involved ? message_plan(pair, 2) : message_plan(NULL, 0);
    ASSERT_OK(hem_plan_run(plan));
    ASSERT_PATTERN(pair[1].data, 8, involved ? last - my_rank : BLANK);
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_plan_free(NULL));
}

START_TEST(transfers_are_bound_late_and_bound_again)
{
    const size_t bytes = 70001;
    const hem_transfer transfers[] = {{.peer = HEM_NO_RANK},
                                      {.peer = previous_rank, .receive = true, .bytes = bytes},
                                      {.peer = next_rank, .bytes = bytes}};
    hem_plan *plan = message_plan(transfers, 3);
    void *recv[3];
    for (int run = 0; run < 3; run++) {
        recv[run] = buffer_new(bytes);
        ASSERT_OK(hem_plan_bind(plan, 1, recv[run]));
        ASSERT_OK(hem_plan_bind(plan, 2, buffer_with(bytes, my_rank + run)));
        ASSERT_OK(hem_plan_run(plan));
    }
    for (int run = 0; run < 3; run++)
        ASSERT_PATTERN(recv[run], bytes, previous_rank + run);
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(one_plan_serves_two_arrays_in_turn)
{
    const test_field fixed = field_square(world, 10);
    const test_field turns[] = {field_square(world, 12), field_square(world, 12)};
    hem_field fields[] = {fixed.field, turns[0].field};
    fields[1].data = NULL;
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, fields, 2, &plan));
    for (int run = 0; run < 4; run++) {
        const test_field *bound = &turns[(run + my_rank) % 2],
                         *other = &turns[(run + my_rank + 1) % 2];
        field_fill(&fixed, run);
        field_fill(bound, run + 10);
        field_fill(other, run + 20);
        ASSERT_OK(hem_plan_bind(plan, 1, bound->field.data));
        ASSERT_OK(hem_plan_run(plan));
        field_assert_exchanged(&fixed, run);
        field_assert_exchanged(bound, run + 10);
        field_assert_untouched(other, run + 20);
    }
    ASSERT_OK(hem_plan_free(plan));
}

static void shuffle(uint64_t *state, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        const int other = draw(state, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

/* Two of the plans are alike, so that only their identity keeps their traffic apart. */
START_TEST(each_rank_starts_and_waits_in_its_own_order)
{
    enum { PLANS = 4 };
    const test_field fields[PLANS] = {
        field_square(world, 9), field_square(world, 9), field_square(world, 40),
        field_new(world,
                  (hem_grid_options){
                      .ndims = 2, .cells = {world_size, 9001}, .periodic = {true}, .ranks = {0, 1}},
                  (hem_field){.type = HEM_F64, .components = 2, .ghost = {{1, 1}}})};
    hem_plan *plans[PLANS];
    for (int i = 0; i < PLANS; i++)
        plans[i] = halo_plan(&fields[i]);
    uint64_t state = (uint64_t)my_rank;
    for (int run = 0; run < 8; run++) {
        int order[PLANS];
        shuffle(&state, order, PLANS);
        for (int i = 0; i < PLANS; i++) {
            field_fill(&fields[order[i]], run * PLANS + order[i]);
            ASSERT_OK(hem_plan_start(plans[order[i]]));
        }
        if (run % 2)
            ASSERT_OK(hem_barrier(world));
        shuffle(&state, order, PLANS);
        for (int i = 0; i < PLANS; i++) {
            ASSERT_OK(hem_plan_wait(plans[order[i]]));
            field_assert_exchanged(&fields[order[i]], run * PLANS + order[i]);
        }
    }
    for (int i = 0; i < PLANS; i++)
        ASSERT_OK(hem_plan_free(plans[(i + my_rank) % PLANS]));
}

/* Rank 0 hears from its neighbour only after that one's run, which needs many steps of rank 0's. */
START_TEST(a_started_plan_advances_inside_other_calls)
{
    const size_t bytes = HUGE_BYTES / 3;
    const hem_transfer ring[] = {send_to(next_rank, bytes), receive_from(previous_rank, bytes)};
    hem_plan *plan = message_plan(ring, 2);
    pattern_fill(ring[0].data, bytes, my_rank);
    ASSERT_OK(hem_plan_start(plan));
    if (my_rank == 0 && world_size > 1)
        ASSERT_OK(hem_recv(world, NULL, 0, 1, 0, NULL));
    ASSERT_OK(hem_plan_wait(plan));
    if (my_rank == 1)
        ASSERT_OK(hem_send(world, NULL, 0, 0, 0));
    ASSERT_PATTERN(ring[1].data, bytes, previous_rank);
    ASSERT_OK(hem_plan_free(plan));
}

/* While its plan is idle the array cannot even be read, and the odd ranks' data is on its way. */
START_TEST(an_idle_plan_never_touches_its_arrays)
{
    test_field square = field_square(world, 200);
    void *data = mmap(NULL, square.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(data != MAP_FAILED);
    square.field.data = data;
    hem_plan *plan = halo_plan(&square);
    for (int run = 0; run < 3; run++) {
        if (my_rank % 2 == 0)
            ASSERT_OK(hem_barrier(world));
        ck_assert_int_eq(mprotect(data, square.bytes, PROT_READ | PROT_WRITE), 0);
        field_fill(&square, run);
        ASSERT_OK(hem_plan_start(plan));
        if (my_rank % 2 == 1)
            ASSERT_OK(hem_barrier(world));
        ASSERT_OK(hem_plan_wait(plan));
        field_assert_exchanged(&square, run);
        ck_assert_int_eq(mprotect(data, square.bytes, PROT_NONE), 0);
    }
    ASSERT_OK(hem_plan_free(plan));
    ck_assert_int_eq(munmap(data, square.bytes), 0);
}

/* Even ranks free a plan at once and odd ranks a round later, so its space is half given up while
   the next is made. */
START_TEST(plans_come_and_go)
{
    hem_plan *kept = NULL;
    for (int round = 0; round < 30; round++) {
        const size_t bytes = lengths[1 + round % (LENGTHS - 2)];
        const hem_transfer ring[] = {send_to(next_rank, bytes), receive_from(previous_rank, bytes)};
        hem_plan *plan = message_plan(ring, 2);
        pattern_fill(ring[0].data, bytes, round);
        ASSERT_OK(hem_plan_run(plan));
        ASSERT_PATTERN(ring[1].data, bytes, round);
        ASSERT_OK(hem_plan_free(my_rank % 2 ? kept : plan));
        kept = my_rank % 2 ? plan : NULL;
    }
    assert_path_to(next_rank);
    ASSERT_OK(hem_plan_free(kept));
}

Suite *plans_suite(void)
{
    return JOB_SUITE("plans", every_length_goes_round_a_ring, the_nth_send_goes_to_the_nth_receive,
                     sends_may_share_their_data, a_sender_that_runs_ahead_overwrites_nothing,
                     a_rank_may_have_nothing_to_transfer, transfers_are_bound_late_and_bound_again,
                     one_plan_serves_two_arrays_in_turn,
                     each_rank_starts_and_waits_in_its_own_order,
                     a_started_plan_advances_inside_other_calls,
                     an_idle_plan_never_touches_its_arrays, plans_come_and_go);
}

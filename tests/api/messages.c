/* Tagged messages: what arrives, and which receive it matches. */
#include <stdio.h>

#include "suites.h"

START_TEST(sendrecv_passes_every_length_round_a_ring)
{
    for (size_t i = 0; i < LENGTHS; i++) {
        const size_t bytes = lengths[i];
        void *send = buffer_with(bytes, my_rank), *recv = buffer_new(bytes);
        hem_message got;
        ASSERT_OK(hem_sendrecv(world, send, bytes, next_rank, (uint32_t)my_rank, recv, bytes,
                               previous_rank, (uint32_t)previous_rank, &got));
        ASSERT_MESSAGE(got, previous_rank, (uint32_t)previous_rank, bytes);
        ASSERT_PATTERN(recv, bytes, previous_rank);
        ASSERT_PATTERN(send, bytes, my_rank);
    }
}

START_TEST(data_may_be_reused_once_send_returns)
{
    for (size_t i = 0; i < LENGTHS; i++) {
        const size_t bytes = lengths[i];
        void *data = buffer_with(bytes, my_rank);
        if (my_rank % 2 == 1) {
            dawdle(1);
            ASSERT_OK(hem_recv(world, data, bytes, previous_rank, 0, NULL));
            ASSERT_PATTERN(data, bytes, previous_rank);
        } else if (next_rank != 0) {
            ASSERT_OK(hem_send(world, data, bytes, next_rank, 0));
            memset(data, 0, bytes);
        }
    }
}

START_TEST(a_send_to_oneself_never_waits)
{
    void *data = buffer_new(HUGE_BYTES);
    for (int i = 0; i < LENGTHS; i++) {
        pattern_fill(data, lengths[i], i);
        ASSERT_OK(hem_send(world, data, lengths[i], my_rank, 5));
    }
    for (int i = 0; i < LENGTHS; i++) {
        hem_message got;
        ASSERT_OK(hem_recv(world, data, HUGE_BYTES, my_rank, 5, &got));
        ASSERT_MESSAGE(got, my_rank, 5, lengths[i]);
        ASSERT_PATTERN(data, lengths[i], i);
    }
}

START_TEST(an_empty_message_needs_no_buffer)
{
    hem_message got;
    ASSERT_OK(hem_sendrecv(world, NULL, 0, next_rank, 1, NULL, 0, previous_rank, 1, &got));
    ASSERT_MESSAGE(got, previous_rank, 1, 0);
}

START_TEST(a_short_message_leaves_the_rest_of_the_buffer)
{
    const size_t capacity = RENDEZVOUS_BYTES + 100;
    for (size_t i = 0; lengths[i] < capacity; i++) {
        const size_t bytes = lengths[i];
        void *recv = buffer_new(capacity), *expected = buffer_new(capacity);
        pattern_fill(expected, bytes, previous_rank);
        ASSERT_OK(hem_sendrecv(world, buffer_with(bytes, my_rank), bytes, next_rank, 0, recv,
                               capacity, previous_rank, 0, NULL));
        ck_assert_msg(memcmp(recv, expected, capacity) == 0, "after %zu bytes", bytes);
    }
}

/* The first half of the receives is posted before the sends, the second half after them. */
START_TEST(short_messages_do_not_overtake_long_ones)
{
    enum { MESSAGES = 24, CAPACITY = 70001 };
    static const size_t cycle[] = {CAPACITY, INLINE_BYTES, 9001, 0, EAGER_BYTES};
    hem_request *sends[MESSAGES], *receives[MESSAGES];
    hem_message got[MESSAGES];
    void *recv[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        recv[i] = buffer_new(CAPACITY);

    for (int i = 0; i < MESSAGES / 2; i++)
        ASSERT_OK(hem_irecv(world, recv[i], CAPACITY, previous_rank, 7, &receives[i]));
    ASSERT_OK(hem_barrier(world));
    for (int i = 0; i < MESSAGES; i++) {
        const size_t bytes = cycle[(size_t)i % COUNT(cycle)];
        ASSERT_OK(hem_isend(world, buffer_with(bytes, i), bytes, next_rank, 7, &sends[i]));
    }
    ASSERT_OK(hem_barrier(world));
    for (int i = MESSAGES / 2; i < MESSAGES; i++)
        ASSERT_OK(hem_irecv(world, recv[i], CAPACITY, i % 2 ? previous_rank : HEM_ANY_SOURCE,
                            i % 3 ? HEM_ANY_TAG : 7, &receives[i]));

    ASSERT_OK(hem_wait_all(receives, MESSAGES, got));
    ASSERT_OK(hem_wait_all(sends, MESSAGES, NULL));
    for (int i = 0; i < MESSAGES; i++) {
        ASSERT_MESSAGE(got[i], previous_rank, 7, cycle[(size_t)i % COUNT(cycle)]);
        ASSERT_PATTERN(recv[i], got[i].bytes, i);
    }
}

START_TEST(a_flood_that_nobody_expects_stays_in_order)
{
    enum { MESSAGES = 1000 };
    static hem_request *sends[MESSAGES];
    for (uint32_t tag = 0; tag < MESSAGES; tag++)
        ASSERT_OK(hem_isend(world, buffer_with(8, (int)tag), 8, next_rank, tag, &sends[tag]));
    void *recv = buffer_new(8);
    for (uint32_t tag = 0; tag < MESSAGES; tag++) {
        ASSERT_OK(hem_recv(world, recv, 8, previous_rank, HEM_ANY_TAG, NULL));
        ASSERT_PATTERN(recv, 8, (int)tag);
    }
    ASSERT_OK(hem_wait_all(sends, MESSAGES, NULL));
}

START_TEST(every_bit_of_a_tag_counts)
{
    uint32_t tags[34] = {[32] = 0, [33] = HEM_ANY_TAG - 1};
    hem_request *sends[COUNT(tags)];
    for (int bit = 0; bit < 32; bit++)
        tags[bit] = 1U << bit;
    for (size_t i = 0; i < COUNT(tags); i++)
        ASSERT_OK(hem_isend(world, &tags[i], sizeof tags[i], next_rank, tags[i], &sends[i]));
    for (size_t i = COUNT(tags); i-- > 0;) {
        uint32_t value = 3;
        hem_message got;
        ASSERT_OK(hem_recv(world, &value, sizeof value, previous_rank, tags[i], &got));
        ASSERT_MESSAGE(got, previous_rank, tags[i], sizeof value);
        ck_assert_uint_eq(value, tags[i]);
    }
    ASSERT_OK(hem_wait_all(sends, COUNT(tags), NULL));
}

/* Each rank sends every rank its number, in a message whose length tells the same. */
static hem_request **greet_everybody(void)
{
    hem_request **sends = buffer_new((size_t)world_size * sizeof(hem_request *));
    const size_t bytes = 8 + (size_t)my_rank;
    for (int dest = 0; dest < world_size; dest++)
        ASSERT_OK(hem_isend(world, buffer_with(bytes, my_rank), bytes, dest, 9, &sends[dest]));
    return sends;
}

START_TEST(a_receive_takes_only_from_its_source)
{
    hem_request **sends = greet_everybody();
    void *recv = buffer_new(EAGER_BYTES);
    for (int source = world_size - 1; source >= 0; source--) {
        hem_message got;
        ASSERT_OK(hem_recv(world, recv, EAGER_BYTES, source, HEM_ANY_TAG, &got));
        ASSERT_MESSAGE(got, source, 9, 8 + (size_t)source);
        ASSERT_PATTERN(recv, got.bytes, source);
    }
    ASSERT_OK(hem_wait_all(sends, (size_t)world_size, NULL));
}

START_TEST(any_source_takes_from_each_rank_once)
{
    hem_request **sends = greet_everybody();
    void *recv = buffer_new(EAGER_BYTES);
    uint64_t seen = 0;
    for (int i = 0; i < world_size; i++) {
        hem_message got;
        ASSERT_OK(hem_recv(world, recv, EAGER_BYTES, HEM_ANY_SOURCE, 9, &got));
        ck_assert_uint_eq(got.bytes, 8 + (size_t)got.source);
        ASSERT_PATTERN(recv, got.bytes, got.source);
        seen |= UINT64_C(1) << got.source;
    }
    ck_assert_uint_eq(seen, (UINT64_C(1) << world_size) - 1);
    ASSERT_OK(hem_wait_all(sends, (size_t)world_size, NULL));
}

START_TEST(transfers_with_no_rank_do_nothing)
{
    void *data = buffer_new(8);
    hem_message got[5] = {0};
    hem_request *requests[2];
    ASSERT_OK(hem_send(world, data, 8, HEM_NO_RANK, 1));
    ASSERT_OK(hem_am_send(world, HEM_NO_RANK, 1, data, 8, data, 8));
    ASSERT_OK(hem_isend(world, data, 8, HEM_NO_RANK, 1, &requests[0]));
    ASSERT_OK(hem_irecv(world, data, 8, HEM_NO_RANK, 1, &requests[1]));
    ASSERT_OK(hem_wait_all(requests, 2, got));
    ASSERT_OK(hem_recv(world, data, 8, HEM_NO_RANK, 1, &got[2]));
    ASSERT_OK(hem_probe(world, HEM_NO_RANK, 1, &got[3]));
    ASSERT_OK(hem_sendrecv(world, "a", 1, HEM_NO_RANK, 1, data, 8, HEM_NO_RANK, 1, &got[4]));
    for (size_t i = 0; i < COUNT(got); i++)
        ASSERT_NO_MESSAGE(got[i]);
    ASSERT_PATTERN(data, 8, BLANK);

    const bool first = my_rank == 0, last = next_rank == 0;
    ASSERT_OK(hem_sendrecv(world, buffer_with(8, my_rank), 8, last ? HEM_NO_RANK : next_rank, 1,
                           data, 8, first ? HEM_NO_RANK : previous_rank, 1, NULL));
    ASSERT_PATTERN(data, 8, first ? BLANK : previous_rank);
}

static void assert_error_gives(size_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", number);
    ASSERT_ERROR_SAYS(digits);
}

static void overfill(size_t bytes, size_t capacity, bool receive_first)
{
    void *recv = buffer_new(capacity);
    hem_request *send = NULL, *receive = NULL;
    hem_message got;
    if (receive_first)
        ASSERT_OK(hem_irecv(world, recv, capacity, previous_rank, 2, &receive));
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(hem_isend(world, buffer_with(bytes, 1), bytes, next_rank, 2, &send));
    if (receive_first) {
        ASSERT_STATUS(hem_wait(&receive, &got), HEM_ERR_TRUNCATED);
        ck_assert_ptr_null(receive);
    } else {
        ASSERT_OK(hem_probe(world, previous_rank, 2, NULL));
        ASSERT_STATUS(hem_recv(world, recv, capacity, previous_rank, 2, &got), HEM_ERR_TRUNCATED);
    }
    ASSERT_MESSAGE(got, previous_rank, 2, bytes);
    assert_error_gives(bytes);
    assert_error_gives(capacity);
    ASSERT_OK(hem_wait(&send, NULL));
}

START_TEST(truncation_gives_both_sizes_and_breaks_nothing)
{
    static const size_t bytes_and_capacity[][2] = {
        {INLINE_BYTES, 0},      {38, 37},
        {EAGER_BYTES, 777},     {20011, 9973},
        {RENDEZVOUS_BYTES, 29}, {RENDEZVOUS_BYTES, RENDEZVOUS_BYTES - 1}};
    for (size_t i = 0; i < COUNT(bytes_and_capacity); i++) {
        overfill(bytes_and_capacity[i][0], bytes_and_capacity[i][1], true);
        overfill(bytes_and_capacity[i][0], bytes_and_capacity[i][1], false);
    }
    hem_message got;
    ASSERT_STATUS(
        hem_sendrecv(world, "abc", 3, next_rank, 2, buffer_new(2), 2, previous_rank, 2, &got),
        HEM_ERR_TRUNCATED);
    ASSERT_MESSAGE(got, previous_rank, 2, 3);
}

START_TEST(a_probe_describes_the_next_message_and_leaves_it)
{
    static const size_t sizes[] = {RENDEZVOUS_BYTES, 0, EAGER_BYTES};
    hem_request *sends[COUNT(sizes)];
    hem_message got;
    bool found = true;
    ASSERT_OK(hem_iprobe(world, HEM_ANY_SOURCE, HEM_ANY_TAG, &found, &got));
    ck_assert(!found);
    ASSERT_OK(hem_barrier(world));
    for (uint32_t i = 0; i < COUNT(sizes); i++)
        ASSERT_OK(hem_isend(world, buffer_with(sizes[i], 4), sizes[i], next_rank, i, &sends[i]));

    while (!found)
        ASSERT_OK(hem_iprobe(world, previous_rank, 2, &found, &got));
    ASSERT_MESSAGE(got, previous_rank, 2, sizes[2]);
    ASSERT_OK(hem_iprobe(world, previous_rank, 3, &found, NULL));
    ck_assert(!found);
    for (uint32_t i = 0; i < COUNT(sizes); i++) {
        ASSERT_OK(hem_probe(world, HEM_ANY_SOURCE, HEM_ANY_TAG, &got));
        ASSERT_MESSAGE(got, previous_rank, i, sizes[i]);
        void *recv = buffer_new(got.bytes);
        ASSERT_OK(hem_recv(world, recv, got.bytes, got.source, got.tag, NULL));
        ASSERT_PATTERN(recv, sizes[i], 4);
    }
    ASSERT_OK(hem_wait_all(sends, COUNT(sizes), NULL));
}

START_TEST(wildcards_match_none_of_hems_own_traffic)
{
    void *recv = buffer_new(EAGER_BYTES);
    hem_request *receive = NULL;
    ASSERT_OK(hem_irecv(world, recv, EAGER_BYTES, HEM_ANY_SOURCE, HEM_ANY_TAG, &receive));
    const test_field square = field_square(world, 9);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    ASSERT_OK(hem_plan_run(plan));
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_bcast(world, buffer_new(EAGER_BYTES), EAGER_BYTES, 0));
    ASSERT_OK(hem_cancel(receive));
    ASSERT_STATUS(hem_wait(&receive, NULL), HEM_ERR_CANCELED);
}

Suite *messages_suite(void)
{
    return JOB_SUITE(
        "messages", sendrecv_passes_every_length_round_a_ring, data_may_be_reused_once_send_returns,
        a_send_to_oneself_never_waits, an_empty_message_needs_no_buffer,
        a_short_message_leaves_the_rest_of_the_buffer, short_messages_do_not_overtake_long_ones,
        a_flood_that_nobody_expects_stays_in_order, every_bit_of_a_tag_counts,
        a_receive_takes_only_from_its_source, any_source_takes_from_each_rank_once,
        transfers_with_no_rank_do_nothing, truncation_gives_both_sizes_and_breaks_nothing,
        a_probe_describes_the_next_message_and_leaves_it, wildcards_match_none_of_hems_own_traffic);
}

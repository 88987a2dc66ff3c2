/* Non-blocking messages: the ways to end a request. */
#include "suites.h"

static hem_request *start_send(size_t bytes, uint32_t tag)
{
    hem_request *request = NULL;
    ASSERT_OK(hem_isend(world, buffer_with(bytes, (int)tag), bytes, next_rank, tag, &request));
    return request;
}

static hem_request *start_receive(void *data, size_t capacity, uint32_t tag)
{
    hem_request *request = NULL;
    ASSERT_OK(hem_irecv(world, data, capacity, previous_rank, tag, &request));
    return request;
}

START_TEST(wait_ends_a_request_of_any_length)
{
    for (uint32_t i = 0; i < LENGTHS; i++) {
        void *recv = buffer_new(lengths[i]);
        hem_request *receive = start_receive(recv, lengths[i], i);
        hem_request *send = start_send(lengths[i], i);
        hem_message got = {0};
        ASSERT_OK(hem_wait(&send, &got));
        ASSERT_NO_MESSAGE(got);
        ASSERT_OK(hem_wait(&receive, &got));
        ASSERT_MESSAGE(got, previous_rank, i, lengths[i]);
        ASSERT_PATTERN(recv, lengths[i], (int)i);
        ck_assert(!send && !receive);
    }
}

START_TEST(testing_alone_brings_a_request_to_its_end)
{
    void *recv = buffer_new(RENDEZVOUS_BYTES);
    hem_request *receive = start_receive(recv, RENDEZVOUS_BYTES, 1);
    hem_message got;
    bool done = true;
    ASSERT_OK(hem_test(&receive, &done, &got));
    ck_assert(!done && receive);
    ASSERT_OK(hem_barrier(world));

    hem_request *send = start_send(RENDEZVOUS_BYTES, 1);
    while (!done)
        ASSERT_OK(hem_test(&receive, &done, &got));
    ck_assert_ptr_null(receive);
    ASSERT_MESSAGE(got, previous_rank, 1, RENDEZVOUS_BYTES);
    ASSERT_PATTERN(recv, RENDEZVOUS_BYTES, 1);
    while (send)
        ASSERT_OK(hem_test(&send, &done, NULL));
    ck_assert(done);
}

START_TEST(a_test_returns_the_failure_of_its_request)
{
    hem_request *receive = start_receive(buffer_new(1), 1, 1), *send = start_send(2, 1);
    hem_status status = HEM_OK;
    hem_message got = {0};
    bool done = false;
    while (receive)
        status = hem_test(&receive, &done, &got);
    ASSERT_STATUS(status, HEM_ERR_TRUNCATED);
    ck_assert(done);
    ASSERT_MESSAGE(got, previous_rank, 1, 2);
    ASSERT_OK(hem_wait(&send, NULL));
}

START_TEST(a_null_request_has_ended)
{
    hem_request *none[2] = {NULL, NULL};
    bool done = false;
    size_t index = 9;
    ASSERT_OK(hem_test(none, &done, NULL));
    ck_assert(done);
    ASSERT_OK(hem_wait(none, NULL));
    ASSERT_OK(hem_wait_all(none, 2, NULL));
    ASSERT_OK(hem_wait_all(none, 0, NULL));
    ASSERT_OK(hem_wait_any(none, 2, &index, NULL));
    ck_assert_uint_eq(index, 2);
    ASSERT_OK(hem_wait_any(none, 0, &index, NULL));
    ck_assert_uint_eq(index, 0);
}

START_TEST(wait_any_ends_the_one_that_is_ready)
{
    static const uint32_t order[] = {2, 0, 3, 1};
    hem_request *receives[COUNT(order)];
    void *recv[COUNT(order)];
    for (uint32_t tag = 0; tag < COUNT(order); tag++) {
        recv[tag] = buffer_new(EAGER_BYTES);
        receives[tag] = start_receive(recv[tag], EAGER_BYTES, tag);
    }
    for (size_t i = 0; i < COUNT(order); i++) {
        hem_request *send = start_send(EAGER_BYTES, order[i]);
        size_t index = 9;
        hem_message got;
        ASSERT_OK(hem_wait_any(receives, COUNT(order), &index, &got));
        ck_assert_uint_eq(index, order[i]);
        ck_assert_ptr_null(receives[index]);
        ASSERT_MESSAGE(got, previous_rank, order[i], EAGER_BYTES);
        ASSERT_PATTERN(recv[index], EAGER_BYTES, (int)index);
        ASSERT_OK(hem_wait(&send, NULL));
        ASSERT_OK(hem_barrier(world));
    }
}

START_TEST(wait_any_ends_only_one_and_names_it_when_it_fails)
{
    hem_request *receives[] = {NULL, start_receive(NULL, 0, 1), start_receive(NULL, 0, 2)};
    ASSERT_OK(hem_cancel(receives[1]));
    ASSERT_OK(hem_cancel(receives[2]));
    size_t first = 0, second = 0;
    ASSERT_STATUS(hem_wait_any(receives, 3, &first, NULL), HEM_ERR_CANCELED);
    ck_assert((first == 1 || first == 2) && !receives[first] && receives[3 - first]);
    ASSERT_STATUS(hem_wait_any(receives, 3, &second, NULL), HEM_ERR_CANCELED);
    ck_assert_uint_eq(second, 3 - first);
}

START_TEST(wait_all_ends_all_and_returns_the_first_failure)
{
    void *recv = buffer_new(RENDEZVOUS_BYTES);
    hem_request *requests[6] = {NULL};
    hem_message got[6] = {0};
    requests[1] = start_receive(buffer_new(7), 7, 1);
    requests[2] = start_receive(recv, RENDEZVOUS_BYTES, 2);
    requests[3] = start_receive(NULL, 0, 3);
    requests[4] = start_send(4321, 1);
    requests[5] = start_send(RENDEZVOUS_BYTES, 2);
    ASSERT_OK(hem_cancel(requests[3]));

    ASSERT_STATUS(hem_wait_all(requests, 6, got), HEM_ERR_TRUNCATED);
    ASSERT_ERROR_SAYS("4321");
    for (size_t i = 0; i < 6; i++)
        ck_assert_ptr_null(requests[i]);
    ASSERT_MESSAGE(got[1], previous_rank, 1, 4321);
    ASSERT_MESSAGE(got[2], previous_rank, 2, RENDEZVOUS_BYTES);
    ASSERT_PATTERN(recv, RENDEZVOUS_BYTES, 2);
    for (size_t i = 3; i < 6; i++)
        ASSERT_NO_MESSAGE(got[i]);
}

START_TEST(a_canceled_receive_leaves_its_message_to_the_next)
{
    void *unused = buffer_new(8), *recv = buffer_new(8);
    hem_request *receive = start_receive(unused, 8, 1);
    hem_message got = {0};
    ASSERT_OK(hem_cancel(receive));
    ASSERT_OK(hem_cancel(receive));
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(
        hem_sendrecv(world, buffer_with(8, 1), 8, next_rank, 1, recv, 8, previous_rank, 1, NULL));
    ASSERT_STATUS(hem_wait(&receive, &got), HEM_ERR_CANCELED);
    ck_assert_ptr_null(receive);
    ASSERT_NO_MESSAGE(got);
    ASSERT_PATTERN(recv, 8, 1);
    ASSERT_PATTERN(unused, 8, BLANK);
}

START_TEST(a_send_and_a_matched_receive_go_on_when_canceled)
{
    static const size_t sizes[] = {INLINE_BYTES, RENDEZVOUS_BYTES};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        void *recv = buffer_new(sizes[i]);
        hem_request *requests[2] = {start_send(sizes[i], 1)};
        ASSERT_OK(hem_cancel(requests[0]));
        ASSERT_OK(hem_probe(world, previous_rank, 1, NULL));
        requests[1] = start_receive(recv, sizes[i], 1);
        ASSERT_OK(hem_cancel(requests[1]));
        ASSERT_OK(hem_wait_all(requests, 2, NULL));
        ASSERT_PATTERN(recv, sizes[i], 1);
    }
}

/* The first request is renewed, and ends at once, while the second's message is yet to be read. */
START_TEST(wait_any_starves_no_request)
{
    hem_request *requests[2] = {NULL};
    ASSERT_OK(hem_irecv(world, NULL, 0, previous_rank, 1, &requests[1]));
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(hem_send(world, NULL, 0, next_rank, 1));
    size_t index = 0;
    for (const double end = hem_time() + 20; index == 0 && hem_time() < end; dawdle(1)) {
        ASSERT_OK(hem_isend(world, NULL, 0, HEM_NO_RANK, 0, &requests[0]));
        ASSERT_OK(hem_wait_any(requests, COUNT(requests), &index, NULL));
    }
    ck_assert_uint_eq(index, 1);
    ASSERT_OK(hem_wait(&requests[0], NULL));
}

Suite *requests_suite(void)
{
    return JOB_SUITE(
        "requests", wait_ends_a_request_of_any_length, testing_alone_brings_a_request_to_its_end,
        a_test_returns_the_failure_of_its_request, a_null_request_has_ended,
        wait_any_ends_the_one_that_is_ready, wait_any_ends_only_one_and_names_it_when_it_fails,
        wait_any_starves_no_request, wait_all_ends_all_and_returns_the_first_failure,
        a_canceled_receive_leaves_its_message_to_the_next,
        a_send_and_a_matched_receive_go_on_when_canceled);
}

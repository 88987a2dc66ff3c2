/* Tagged and active messages. */
#include "suites.h"

static const size_t sizes[] = {0, 1, INLINE_BYTES, EAGER_BYTES, RENDEZVOUS_BYTES, HUGE_BYTES};

START_TEST(tagged_messages_go_round)
{
    for (mix who = ALL_ON_GPU; who < MIXES; who++)
        for (const size_t *bytes = sizes; bytes < sizes + COUNT(sizes); bytes++) {
            const void *const out = memory_with(who, *bytes, my_rank);
            char *const in = memory_with(who, *bytes + 8, BLANK);
            pattern_fill((char *)device_view(in) + *bytes, 8, BLANK);
            hem_message got;
            ASSERT_OK(hem_sendrecv(world, out, *bytes, next_rank, 3, in, *bytes + 8, previous_rank,
                                   3, &got));
            ASSERT_MESSAGE(got, previous_rank, 3, *bytes);
            ASSERT_HOLDS(in, *bytes, previous_rank);
            ASSERT_HOLDS(in + *bytes, 8, BLANK);
            device_free_all();
        }
}

START_TEST(a_send_to_oneself_never_waits)
{
    for (const size_t *bytes = sizes; bytes < sizes + COUNT(sizes); bytes++) {
        void *const out = gpu_with(*bytes, 1), *const in = gpu_with(*bytes, BLANK);
        ASSERT_OK(hem_send(world, out, *bytes, my_rank, 0));
        pattern_fill(device_view(out), *bytes, 2);
        ASSERT_OK(hem_recv(world, in, *bytes, my_rank, 0, NULL));
        ASSERT_HOLDS(in, *bytes, 1);
        device_free_all();
    }
}

START_TEST(many_requests_at_once)
{
    enum { MESSAGES = 5 };
    hem_request *requests[2 * MESSAGES];
    void *in[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        ASSERT_OK(hem_isend(world, gpu_with(sizes[i], my_rank + i), sizes[i], next_rank, 0,
                            &requests[i]));
    for (int i = 0; i < MESSAGES; i++)
        ASSERT_OK(hem_irecv(world, in[i] = gpu_with(sizes[i], BLANK), sizes[i], HEM_ANY_SOURCE,
                            HEM_ANY_TAG, &requests[MESSAGES + i]));
    ASSERT_OK(hem_wait_all(requests, COUNT(requests), NULL));
    for (int i = 0; i < MESSAGES; i++)
        ASSERT_HOLDS(in[i], sizes[i], previous_rank + i);
}

START_TEST(a_truncated_message_stays_inside_the_buffer)
{
    for (const size_t *bytes = sizes + 2; bytes < sizes + COUNT(sizes) - 1; bytes++) {
        const size_t capacity = *bytes / 2;
        char *const in = gpu_with(*bytes, BLANK);
        pattern_fill((char *)device_view(in) + capacity, *bytes - capacity, BLANK);
        hem_message got;
        ASSERT_STATUS(hem_sendrecv(world, gpu_with(*bytes, 1), *bytes, next_rank, 0, in, capacity,
                                   previous_rank, 0, &got),
                      HEM_ERR_TRUNCATED);
        ASSERT_MESSAGE(got, previous_rank, 0, *bytes);
        ASSERT_HOLDS(in + capacity, *bytes - capacity, BLANK);
    }
}

START_TEST(a_canceled_receive_writes_nothing)
{
    void *const in = gpu_with(EAGER_BYTES, BLANK);
    hem_request *request = NULL;
    ASSERT_OK(hem_irecv(world, in, EAGER_BYTES, previous_rank, 9, &request));
    ASSERT_OK(hem_cancel(request));
    ASSERT_STATUS(hem_wait(&request, NULL), HEM_ERR_CANCELED);
    ASSERT_HOLDS(in, EAGER_BYTES, BLANK);
}

static void check_payload(const hem_am *message, void *left)
{
    ck_assert_uint_eq(message->payload_bytes, *(const size_t *)message->header);
    ASSERT_PATTERN(message->payload, message->payload_bytes, message->source);
    --*(size_t *)left;
}

static bool is_zero(void *left)
{
    return *(size_t *)left == 0;
}

START_TEST(active_messages_arrive_on_the_host)
{
    size_t left = 2 * COUNT(sizes);
    ASSERT_OK(hem_am_register(world, 0, check_payload, &left));
    for (const size_t *bytes = sizes; bytes < sizes + COUNT(sizes); bytes++) {
        const void *const payload = gpu_with(*bytes, my_rank);
        ASSERT_OK(hem_am_send(world, next_rank, 0, bytes, sizeof *bytes, payload, *bytes));
        ASSERT_OK(hem_am_send(world, my_rank, 0, bytes, sizeof *bytes, payload, *bytes));
        device_free_all();
    }
    ASSERT_OK(hem_progress_until(world, is_zero, &left));
    ASSERT_OK(hem_am_register(world, 0, NULL, NULL));
}

START_TEST(allocated_memory_is_zeroed_and_carries_messages)
{
    enum { BYTES = RENDEZVOUS_BYTES };
    static const char zeros[BYTES];
    char *const seen = gpu_with(BYTES, BLANK);
    void *memory = NULL;
    ASSERT_OK(hem_alloc(world, BYTES, HEM_CUDA, &memory));
    ck_assert_uint_eq((uintptr_t)memory % 128, 0);
    ASSERT_OK(
        hem_sendrecv(world, memory, BYTES, next_rank, 0, seen, BYTES, previous_rank, 0, NULL));
    ck_assert(memcmp(device_view(seen), zeros, BYTES) == 0);
    ASSERT_OK(hem_sendrecv(world, buffer_with(BYTES, my_rank), BYTES, next_rank, 0, memory, BYTES,
                           previous_rank, 0, NULL));
    device_launch_copy(NULL, seen, memory, BYTES, 0);
    device_finish();
    ASSERT_HOLDS(seen, BYTES, previous_rank);
    ASSERT_OK(hem_free(world, memory));
}

Suite *messages_suite(void)
{
    return JOB_SUITE("messages", tagged_messages_go_round, a_send_to_oneself_never_waits,
                     many_requests_at_once, a_truncated_message_stays_inside_the_buffer,
                     a_canceled_receive_writes_nothing, active_messages_arrive_on_the_host,
                     allocated_memory_is_zeroed_and_carries_messages);
}

/* Which of the caller's kernels hem waits for. */
#include "suites.h"

enum { BYTES = 40000, SLOW_MILLISECONDS = 25, ENDLESS_MILLISECONDS = 20000 };

typedef struct {
    void *fresh, *out, *in, *later;
} arrays;

static arrays arrays_new(void)
{
    return (arrays){gpu_with(BYTES, my_rank), gpu_with(BYTES, BLANK), gpu_with(BYTES, BLANK),
                    gpu_with(BYTES, BLANK)};
}

static void produce(const arrays *own, void *stream)
{
    device_launch_copy(stream, own->out, own->fresh, BYTES, SLOW_MILLISECONDS);
}

static void consume(const arrays *own, void *stream, int seed)
{
    ck_assert_msg(!device_is_busy(stream), "hem did not wait for the producer");
    device_launch_copy(stream, own->later, own->in, BYTES, 0);
    device_finish();
    ASSERT_HOLDS(own->later, BYTES, seed);
}

START_TEST(a_plan_comes_between_the_kernels_of_its_stream)
{
    for (int number = 0; number < 2; number++) {
        const arrays own = arrays_new();
        hem_plan *const plan = ring_plan(world, own.out, own.in, BYTES, HEM_MEMORY_AUTO);
        if (number > 0)
            ASSERT_OK(hem_plan_set_cuda_stream(plan, device_stream(number)));
        produce(&own, device_stream(number));
        ASSERT_OK(hem_plan_start(plan));
        ASSERT_OK(hem_plan_wait(plan));
        consume(&own, device_stream(number), previous_rank);
        ASSERT_OK(hem_plan_free(plan));
    }
}

START_TEST(messages_and_collectives_follow_the_default_stream)
{
    arrays own = arrays_new();
    produce(&own, NULL);
    ASSERT_OK(
        hem_sendrecv(world, own.out, BYTES, next_rank, 0, own.in, BYTES, previous_rank, 0, NULL));
    consume(&own, NULL, previous_rank);

    own = arrays_new();
    produce(&own, NULL);
    ASSERT_OK(hem_scan(world, own.out, own.in, BYTES, HEM_U8, HEM_BIT_OR));
    ASSERT_OK(hem_bcast(world, own.in, BYTES, 0));
    consume(&own, NULL, 0);
}

/* Once in another stream of the caller's, and once in the default one. */
START_TEST(a_plan_waits_for_no_other_stream)
{
    for (int other = 0; other < DEVICE_STREAMS; other += 2) {
        const arrays own = arrays_new();
        hem_plan *const plan = ring_plan(world, own.fresh, own.in, BYTES, HEM_MEMORY_AUTO);
        ASSERT_OK(hem_plan_set_cuda_stream(plan, device_stream(1)));
        device_launch_copy(device_stream(other), own.later, own.out, BYTES, ENDLESS_MILLISECONDS);
        ASSERT_OK(hem_plan_run(plan));
        ck_assert_msg(device_is_busy(device_stream(other)), "hem waited for stream %d", other);
        ASSERT_HOLDS(own.in, BYTES, previous_rank);
        device_finish();
        ASSERT_OK(hem_plan_free(plan));
    }
}

START_TEST(starting_a_plan_does_not_wait_for_its_stream)
{
    const arrays own = arrays_new();
    hem_plan *const plan = ring_plan(world, own.out, own.in, BYTES, HEM_MEMORY_AUTO);
    bool done = true;
    ASSERT_OK(hem_plan_set_cuda_stream(plan, device_stream(1)));
    device_launch_copy(device_stream(1), own.out, own.fresh, BYTES, ENDLESS_MILLISECONDS);
    ASSERT_OK(hem_plan_start(plan));
    ASSERT_OK(hem_plan_test(plan, &done));
    ck_assert(!done && device_is_busy(device_stream(1)));
    device_finish();
    ASSERT_OK(hem_plan_wait(plan));
    ASSERT_HOLDS(own.in, BYTES, previous_rank);
    ASSERT_OK(hem_plan_free(plan));
}

Suite *order_suite(void)
{
    return JOB_SUITE("order", a_plan_comes_between_the_kernels_of_its_stream,
                     messages_and_collectives_follow_the_default_stream,
                     a_plan_waits_for_no_other_stream,
                     starting_a_plan_does_not_wait_for_its_stream);
}

/* The progress thread works while the caller stays outside hem. It runs on any number of ranks. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "crew.h"
#include "support/buffer.h"
#include "support/job.h"

enum { ARRIVED, QUESTION, ANSWER };

static void count_message(const hem_am *message, void *count)
{
    (void)message;
    ++*(atomic_int *)count;
}

/* No program may read a buffer that hem is filling, but only this shows that hem needed no call. */
__attribute__((no_sanitize("thread"))) static bool has_arrived(const volatile char *data,
                                                               const char *expected, size_t bytes)
{
    while (bytes > 0 && data[bytes - 1] == expected[bytes - 1])
        bytes--;
    return bytes == 0;
}

/* Ends once this rank has its data and the next rank has its own. Until then the one call is a
   short note. */
static void sleep_through_transfer(const void *data, size_t bytes)
{
    static atomic_int notes;
    const char *const expected = buffer_with(bytes, previous_rank);
    SLEEP_UNTIL(has_arrived(data, expected, bytes));
    ASSERT_OK(hem_am_register(world, ARRIVED, count_message, &notes));
    ASSERT_OK(hem_am_send(world, previous_rank, ARRIVED, NULL, 0, NULL, 0));
    SLEEP_UNTIL(notes == 1);
    ASSERT_OK(hem_am_register(world, ARRIVED, NULL, NULL));
    notes = 0;
}

START_TEST(a_large_exchange_ends_while_the_callers_sleep)
{
    const size_t bytes = (size_t)scaled(32 << 20);
    void *const in = buffer_new(bytes), *const out = buffer_with(bytes, my_rank);
    hem_request *requests[2];
    ASSERT_OK(hem_irecv(world, in, bytes, previous_rank, 0, &requests[0]));
    ASSERT_OK(hem_isend(world, out, bytes, next_rank, 0, &requests[1]));
    sleep_through_transfer(in, bytes);
    ASSERT_OK(hem_wait_all(requests, 2, NULL));
    ASSERT_PATTERN(in, bytes, previous_rank);
}

START_TEST(a_started_plan_ends_while_the_callers_sleep)
{
    const size_t bytes = HUGE_BYTES;
    const hem_transfer transfers[] = {
        {.peer = previous_rank, .receive = true, .data = buffer_new(bytes), .bytes = bytes},
        {.peer = next_rank, .data = buffer_with(bytes, my_rank), .bytes = bytes}};
    hem_plan *plan;
    ASSERT_OK(hem_message_plan(world, transfers, 2, &plan));
    ASSERT_OK(hem_plan_start(plan));
    sleep_through_transfer(transfers[0].data, bytes);
    ASSERT_OK(hem_plan_wait(plan));
    ASSERT_PATTERN(transfers[0].data, bytes, previous_rank);
    ASSERT_OK(hem_plan_free(plan));
}

static void answer(const hem_am *message, void *arg)
{
    (void)arg;
    MUST(hem_am_send(message->team, message->source, ANSWER, NULL, 0, NULL, 0));
}

typedef struct {
    pthread_t caller;
    atomic_int answers, elsewhere;
} tally;

static void take_answer(const hem_am *message, void *arg)
{
    (void)message;
    tally *const seen = arg;
    seen->elsewhere += !pthread_equal(pthread_self(), seen->caller);
    seen->answers++;
}

START_TEST(handlers_run_while_the_caller_is_elsewhere)
{
    enum { QUESTIONS = 20 };
    tally seen = {.caller = pthread_self()};
    ASSERT_OK(hem_am_register(world, QUESTION, answer, NULL));
    ASSERT_OK(hem_am_register(world, ANSWER, take_answer, &seen));
    for (int asked = 1; asked <= QUESTIONS; asked++) {
        ASSERT_OK(hem_am_send(world, next_rank, QUESTION, NULL, 0, NULL, 0));
        SLEEP_UNTIL(seen.answers == asked);
    }
    ck_assert_int_gt(seen.elsewhere, 0);
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* The bound is far above what it takes, and far below a thread that spins on a shared core. */
START_TEST(an_idle_progress_thread_sleeps)
{
    dawdle(100);
    const double before = processor_seconds();
    dawdle(300);
    ck_assert_double_lt(processor_seconds() - before, getenv("TEST_SHORT") ? 0.1 : 0.02);
}

int main(void)
{
    setenv("HEM_PROGRESS_THREAD", "1", true);
    Suite *const suite =
        JOB_SUITE("background", a_large_exchange_ends_while_the_callers_sleep,
                  a_started_plan_ends_while_the_callers_sleep,
                  handlers_run_while_the_caller_is_elsewhere, an_idle_progress_thread_sleeps);
    return job_run(&suite, 1);
}

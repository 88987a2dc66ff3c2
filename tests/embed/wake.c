/* What rank 0 does wakes rank 1 from a sleep on hem_progress_arm's descriptor. The two keep in step
   by queued signals, so that no other traffic can be what wakes it. */
#include "support/job.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { WAKER, SLEEPER, PATIENCE_MS = 10000, LONG_BYTES = 8 << 20 };

static sigset_t step_signal;
static pid_t waker;

static void meet(void)
{
    waker = getpid();
    ASSERT_OK(hem_bcast(world, &waker, sizeof waker, WAKER));
    ASSERT_OK(hem_barrier(world));
}

static bool is_signaled(void *arg)
{
    bool *const seen = arg;
    *seen = *seen || sigtimedwait(&step_signal, NULL, &(struct timespec){0}) > 0;
    return *seen;
}

static void await_sleeper(void)
{
    ASSERT_OK(hem_progress_until(world, is_signaled, &(bool){false}));
}

/* Returns the time that hem allowed for the sleep, or 0 if the descriptor cut it short. */
static int arm_and_sleep(struct pollfd *watched, int longest_ms)
{
    int allowed_ms;
    ASSERT_OK(hem_progress_arm(world, &watched->fd, &allowed_ms));
    return poll(watched, 1, allowed_ms < longest_ms ? allowed_ms : longest_ms) ? 0 : allowed_ms;
}

/* False if it was done before rank 0 did anything. */
static bool sleep_until(bool (*done)(void *arg), void *arg)
{
    struct pollfd watched = {.events = POLLIN};
    bool waits;
    int turns = 0;
    do {
        ck_assert_msg(turns++ < PATIENCE_MS, "hem never lets its host sleep");
        waits = !done(arg);
    } while (arm_and_sleep(&watched, 10) < 10);
    const int descriptor = watched.fd;
    kill(waker, SIGRTMIN);
    ck_assert_msg(!waits || poll(&watched, 1, PATIENCE_MS) == 1, "the descriptor stayed silent");
    while (!done(arg))
        arm_and_sleep(&watched, PATIENCE_MS);
    ck_assert_int_eq(watched.fd, descriptor);
    kill(waker, SIGRTMIN);
    return waits;
}

static void note(const hem_am *message, void *heard)
{
    *(int *)heard = *(const int *)message->header;
}

static bool is_heard(void *heard)
{
    return *(int *)heard == 42;
}

START_TEST(an_active_message_wakes)
{
    int heard = 0;
    ASSERT_OK(hem_am_register(world, 0, note, &heard));
    meet();
    if (my_rank == SLEEPER) {
        ck_assert(sleep_until(is_heard, &heard));
    } else {
        await_sleeper();
        ASSERT_OK(hem_am_send(world, SLEEPER, 0, &(int){42}, sizeof(int), NULL, 0));
        await_sleeper();
    }
    ASSERT_OK(hem_am_register(world, 0, NULL, NULL));
}

static bool has_ended(void *plan)
{
    bool done;
    ASSERT_OK(hem_plan_test(plan, &done));
    return done;
}

static void run_plan(int receiver, size_t bytes)
{
    static char data[LONG_BYTES];
    const hem_transfer transfer = {
        .peer = next_rank, .receive = my_rank == receiver, .data = data, .bytes = bytes};
    hem_plan *plan;
    ASSERT_OK(hem_message_plan(world, &transfer, 1, &plan));
    assert_path_to(next_rank);
    for (char run = 1; run <= 2; run++) {
        memset(data, transfer.receive ? 0 : run, bytes);
        meet();
        if (my_rank == SLEEPER) {
            ASSERT_OK(hem_plan_start(plan));
            /* Over TCP, UCX 1.22 sends it all without waiting for the receiver. */
            const bool may_end_early = !transfer.receive && getenv("UCX_TLS");
            ck_assert(sleep_until(has_ended, plan) || may_end_early);
        } else {
            await_sleeper();
            ASSERT_OK(hem_plan_run(plan));
            await_sleeper();
        }
        ck_assert(data[0] == run && memcmp(data, data + 1, bytes - 1) == 0);
    }
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(a_plans_data_wakes)
{
    run_plan(SLEEPER, 8);
    run_plan(SLEEPER, LONG_BYTES);
}

START_TEST(room_for_a_plans_data_wakes)
{
    run_plan(WAKER, LONG_BYTES);
}

START_TEST(null_is_refused)
{
    int number;
    ASSERT_STATUS(hem_progress_arm(NULL, &number, &number), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_progress_arm(world, NULL, &number), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("descriptor");
    ASSERT_STATUS(hem_progress_arm(world, &number, NULL), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("milliseconds");
}

START_TEST(an_abort_ends_the_loop)
{
    meet();
    if (my_rank == WAKER) {
        await_sleeper();
        ASSERT_OK(hem_abort(world, "enough"));
    } else {
        kill(waker, SIGRTMIN);
    }
    struct pollfd watched = {.events = POLLIN};
    for (int allowed_ms; hem_progress_arm(world, &watched.fd, &allowed_ms) == HEM_OK;)
        poll(&watched, 1, allowed_ms);
    ASSERT_ERROR_SAYS("enough");
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_ABORTED);
    world = NULL;
}

int main(void)
{
    sigemptyset(&step_signal);
    sigaddset(&step_signal, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &step_signal, NULL);
    Suite *const suite =
        JOB_SUITE("wake", an_active_message_wakes, a_plans_data_wakes, room_for_a_plans_data_wakes,
                  null_is_refused, an_abort_ends_the_loop);
    return job_run(&suite, 1);
}

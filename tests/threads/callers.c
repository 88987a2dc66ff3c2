/* Several threads call into one world. It runs on any number of ranks. */
#include <stdlib.h>

#include "crew.h"
#include "support/buffer.h"
#include "support/job.h"

enum { THREADS = 4, WINDOW = 50 };

/* The tag is the thread's, so a message that is lost, doubled or overtaken breaks the count. */
static void exchange_numbers(int thread, void *arg)
{
    const int count = *(const int *)arg;
    for (int first = 0; first < count; first += WINDOW) {
        int sent[WINDOW][2];
        hem_request *sends[WINDOW];
        for (int i = 0; i < WINDOW; i++) {
            sent[i][0] = thread;
            sent[i][1] = first + i;
            MUST(hem_isend(world, sent[i], sizeof sent[i], next_rank, (uint32_t)thread, &sends[i]));
        }
        for (int i = 0; i < WINDOW; i++) {
            int got[2];
            MUST(hem_recv(world, got, sizeof got, previous_rank, (uint32_t)thread, NULL));
            EXPECT(got[0] == thread && got[1] == first + i);
        }
        MUST(hem_wait_all(sends, WINDOW, NULL));
    }
}

START_TEST(messages_are_neither_lost_nor_doubled_nor_reordered)
{
    crew_run(THREADS, exchange_numbers, &(int){scaled(100000)});
    ASSERT_OK(hem_barrier(world));
    bool found = true;
    ASSERT_OK(hem_iprobe(world, HEM_ANY_SOURCE, HEM_ANY_TAG, &found, NULL));
    ck_assert(!found);
}

static void exchange_long_messages(int thread, void *arg)
{
    char *const *const buffers = (char **)arg + 2 * (size_t)thread;
    for (int round = 0; round < 4; round++) {
        const int seed = round * THREADS + thread;
        pattern_fill(buffers[0], RENDEZVOUS_BYTES, seed);
        MUST(hem_sendrecv(world, buffers[0], RENDEZVOUS_BYTES, next_rank, (uint32_t)thread,
                          buffers[1], RENDEZVOUS_BYTES, previous_rank, (uint32_t)thread, NULL));
        EXPECT(pattern_span(buffers[1], RENDEZVOUS_BYTES, seed) == RENDEZVOUS_BYTES);
    }
}

START_TEST(long_messages_do_not_mix)
{
    char *buffers[2 * THREADS];
    for (size_t i = 0; i < COUNT(buffers); i++)
        buffers[i] = buffer_new(RENDEZVOUS_BYTES);
    crew_run(THREADS, exchange_long_messages, buffers);
}

static void work_on_own_team(int thread, void *teams)
{
    hem_team *const team = ((hem_team **)teams)[thread];
    for (int turn = 0; turn < 2; turn++)
        work_in_part(team, turn * (my_rank + thread) % 2, 1000 * thread, scaled(20));
    MUST(hem_team_free(team));
}

START_TEST(teams_split_reduce_and_run_plans_at_once)
{
    hem_team *teams[THREADS];
    for (int i = 0; i < THREADS; i++)
        ASSERT_OK(hem_team_dup(world, &teams[i]));
    crew_run(THREADS, work_on_own_team, teams);
}

static void add_to_counter(int thread, void *counter)
{
    for (int i = 0; i < scaled(200); i++)
        MUST(hem_atomic_add64(world, counter, 0, 0, 1, thread % 2 ? &(uint64_t){0} : NULL));
    MUST(hem_flush(world, 0));
}

START_TEST(threads_add_to_one_counter)
{
    void *counter;
    uint64_t total = 0;
    ASSERT_OK(hem_alloc(world, sizeof total, HEM_HOST, &counter));
    crew_run(THREADS, add_to_counter, counter);
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(hem_get(world, counter, 0, 0, &total, sizeof total));
    ck_assert_int_eq((int64_t)total, (int64_t)world_size * THREADS * scaled(200));
    ASSERT_OK(hem_free(world, counter));
}

/* Thread 0's message comes only once thread 1 has done its work. */
static void block_or_work(int thread, void *arg)
{
    (void)arg;
    if (thread == 0) {
        MUST(hem_recv(world, NULL, 0, previous_rank, 0, NULL));
        return;
    }
    dawdle(20);
    work_in_part(world, 0, 0, 2);
    MUST(hem_send(world, NULL, 0, next_rank, 0));
}

START_TEST(a_blocked_thread_holds_nobody_up)
{
    crew_run(2, block_or_work, NULL);
}

typedef struct {
    atomic_bool go;
    atomic_int looks_by_waker;
} alarm_clock;

static _Thread_local bool is_waker;

static bool may_go(void *arg)
{
    alarm_clock *const clock = arg;
    clock->looks_by_waker += is_waker && clock->go;
    return clock->go;
}

static void sleep_or_wake(int thread, void *arg)
{
    alarm_clock *const clock = arg;
    if (thread == 0) {
        MUST(hem_progress_until(world, may_go, clock));
        return;
    }
    is_waker = true;
    dawdle(30);
    clock->go = true;
    MUST(hem_send(world, NULL, 0, HEM_NO_RANK, 0));
}

/* A sleeper would wake by itself a little later, and a clock cannot tell the two apart on a loaded
   machine. So this looks for the waker's glance at the sleeper's condition. */
START_TEST(a_call_rouses_a_sleeper_whose_wait_is_over)
{
    alarm_clock clock = {0};
    for (int attempt = 0; attempt < 100 && clock.looks_by_waker == 0; attempt++) {
        clock.go = false;
        crew_run(2, sleep_or_wake, &clock);
    }
    ck_assert_int_gt(clock.looks_by_waker, 0);
}

typedef struct {
    hem_team *team;
    void *memory;
} contest;

/* The thread that loses tries the other collectives too, and then lets rank 1 into the barrier. */
static void contend(int thread, void *arg)
{
    (void)thread;
    const contest *const prize = arg;
    if (hem_barrier(prize->team) == HEM_OK)
        return;
    EXPECT(strstr(hem_last_error(), "another thread is in a collective call on this team"));
    EXPECT(hem_team_dup(prize->team, &(hem_team *){0}) == HEM_ERR_ARGUMENT);
    EXPECT(hem_free(prize->team, prize->memory) == HEM_ERR_ARGUMENT);
    EXPECT(hem_team_free(prize->team) == HEM_ERR_ARGUMENT);
    MUST(hem_send(world, NULL, 0, 1, 0));
}

START_TEST(a_second_thread_in_a_teams_collective_is_refused)
{
    if (world_size == 1)
        return;
    contest prize;
    ASSERT_OK(hem_team_dup(world, &prize.team));
    ASSERT_OK(hem_alloc(prize.team, 8, HEM_HOST, &prize.memory));
    if (my_rank == 0)
        crew_run(2, contend, &prize);
    if (my_rank == 1)
        ASSERT_OK(hem_recv(world, NULL, 0, 0, 0, NULL));
    if (my_rank != 0)
        ASSERT_OK(hem_barrier(prize.team));
    ASSERT_OK(hem_team_free(prize.team));
}

static void wait_or_abort(int thread, void *team)
{
    char byte;
    hem_status status;
    if (thread == 0) {
        dawdle(50);
        MUST(my_rank == 0 ? hem_abort(team, "enough") : HEM_OK);
        return;
    }
    if (thread == 1)
        status = hem_recv(team, NULL, 0, HEM_ANY_SOURCE, 0, NULL);
    else if (thread == 2)
        status = hem_stream_recv_all(team, &byte, 1, 0);
    else if (thread == 3)
        status = hem_probe(team, 0, 1, NULL);
    else
        status = hem_progress_until(team, never, NULL);
    EXPECT(status == HEM_ERR_ABORTED && strstr(hem_last_error(), "enough"));
}

START_TEST(an_abort_reaches_every_waiting_thread)
{
    hem_team *const doomed = job_reversed_world((hem_options){0});
    ASSERT_OK(hem_barrier(world));
    crew_run(5, wait_or_abort, doomed);
    ASSERT_STATUS(hem_finalize(doomed), HEM_ERR_ABORTED);
}

typedef struct {
    hem_team *team;
    hem_request *request;
} closing;

/* The other ranks come to the free only once rank 0's test has been refused. */
static void free_while_testing(int thread, void *arg)
{
    closing *const of = arg;
    bool done = false;
    if (thread == 0) {
        EXPECT(hem_team_free(of->team) == HEM_ERR_ARGUMENT);
        return;
    }
    SLEEP_UNTIL(hem_test(&of->request, &done, NULL) == HEM_ERR_ARGUMENT);
    EXPECT(of->request && !done);
    MUST(hem_barrier(world));
}

START_TEST(a_refused_test_leaves_its_request)
{
    closing of;
    int value = 0;
    if (world_size == 1)
        return;
    ASSERT_OK(hem_team_dup(world, &of.team));
    ASSERT_OK(hem_irecv(of.team, &value, sizeof value, previous_rank, 0, &of.request));
    if (my_rank == 0) {
        crew_run(2, free_while_testing, &of);
    } else {
        ASSERT_OK(hem_barrier(world));
        ASSERT_STATUS(hem_team_free(of.team), HEM_ERR_ARGUMENT);
    }
    ASSERT_OK(hem_send(of.team, &my_rank, sizeof my_rank, next_rank, 0));
    ASSERT_OK(hem_wait(&of.request, NULL));
    ck_assert_int_eq(value, previous_rank);
    ASSERT_OK(hem_team_free(of.team));
}
END_TEST

int main(void)
{
    setenv("HEM_THREADS", "1", true);
    Suite *const suite = JOB_SUITE(
        "callers", messages_are_neither_lost_nor_doubled_nor_reordered, long_messages_do_not_mix,
        teams_split_reduce_and_run_plans_at_once, threads_add_to_one_counter,
        a_blocked_thread_holds_nobody_up, a_call_rouses_a_sleeper_whose_wait_is_over,
        a_second_thread_in_a_teams_collective_is_refused, a_refused_test_leaves_its_request,
        an_abort_reaches_every_waiting_thread);
    return job_run(&suite, 1);
}

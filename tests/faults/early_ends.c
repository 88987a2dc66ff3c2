/* Rank 1 calls hem_finalize while the others go on. */
#include "faults/suites.h"

enum { EARLY = 1 };
static const double PROMISED_SECONDS = 2;

static hem_team *team;
static hem_plan *plan;
static int64_t number;

static hem_status receive(void)
{
    return hem_recv(team, NULL, 0, my_rank == 0 ? EARLY : 0, 0, NULL);
}

/* Rank 2 has left too. */
static hem_status probe_any(void)
{
    return hem_probe(team, HEM_ANY_SOURCE, 0, NULL);
}

static hem_status wait_any(void)
{
    hem_request *requests[3] = {NULL};
    ASSERT_OK(hem_irecv(team, NULL, 0, 2, 0, &requests[0]));
    ASSERT_OK(hem_irecv(team, NULL, 0, EARLY, 0, &requests[2]));
    return hem_wait_any(requests, COUNT(requests), &(size_t){0}, NULL);
}

static hem_status send_long(void)
{
    return hem_send(team, buffer_new(HUGE_BYTES), HUGE_BYTES, EARLY, 0);
}

static hem_status receive_stream(void)
{
    return hem_stream_recv_all(team, &number, sizeof number, EARLY);
}

static hem_status reduce(void)
{
    return hem_allreduce(team, &number, &number, 1, HEM_I64, HEM_SUM);
}

/* Rank 0 waits for rank 2 as well, which is outside hem. */
static hem_status run_plan(void)
{
    if (my_rank == 0)
        return hem_plan_run(plan);
    note_read("noticed", 0, &(char){0}, 1);
    return receive();
}

static hem_status test_plan(void)
{
    hem_status status = my_rank == 0 ? hem_plan_start(plan) : receive();
    for (bool done = false; status == HEM_OK && !done; dawdle(1))
        status = hem_plan_test(plan, &done);
    return status;
}

static void make_plan(void)
{
    static int64_t numbers[2];
    const hem_transfer receives[] = {{.peer = 2, .receive = true, .data = &numbers[0], .bytes = 8},
                                     {.peer = 1, .receive = true, .data = &numbers[1], .bytes = 8}};
    const hem_transfer send = {.peer = 0, .data = numbers, .bytes = 8};
    ASSERT_OK(hem_message_plan(team, my_rank ? &send : receives, my_rank ? 1 : 2, &plan));
}

static void fails_in_time(hem_status (*call)(void), bool both_leave)
{
    team = new_world((hem_options){0});
    ASSERT_OK(reduce());
    make_plan();
    ASSERT_OK(hem_barrier(world));
    const double began = now();
    const bool leaves = my_rank == EARLY || (my_rank == 2 && both_leave);
    ASSERT_STATUS(leaves ? hem_finalize(team) : call(), HEM_ERR_PEER);
    if (!both_leave || !strstr(hem_last_error(), "rank 2 has called hem_finalize"))
        ASSERT_ERROR_SAYS("rank 1 has called hem_finalize");
    ck_assert_double_lt(now() - began, PROMISED_SECONDS);
    if (call == run_plan && my_rank == 0)
        note_write("noticed", 0, "", 1);
    if (!leaves)
        finalize_broken(team, HEM_ERR_PEER);
}

START_TEST(waits_for_messages_fail)
{
    fails_in_time(receive, false);
    fails_in_time(probe_any, true);
    fails_in_time(wait_any, true);
    fails_in_time(send_long, false);
    fails_in_time(receive_stream, false);
}

START_TEST(collectives_and_plans_fail)
{
    fails_in_time(reduce, false);
    fails_in_time(run_plan, false);
    fails_in_time(test_plan, false);
}

START_TEST(a_plan_that_it_has_left_running_hides_nothing)
{
    team = new_world((hem_options){0});
    ASSERT_OK(hem_collective_plan(team, &(hem_collective){.kind = HEM_BARRIER}, &plan));
    if (my_rank == EARLY)
        ASSERT_OK(hem_plan_start(plan));
    ASSERT_STATUS(my_rank == EARLY ? hem_finalize(team) : receive(), HEM_ERR_PEER);
    ASSERT_ERROR_SAYS("rank 1 has called hem_finalize");
    if (my_rank != EARLY)
        finalize_broken(team, HEM_ERR_PEER);
}

static bool has_logged(void *book)
{
    return ((const log_book *)book)->count > 0;
}

/* A receive may yet be canceled, and the caller's condition may be a clock. */
START_TEST(what_may_be_given_up_draws_a_warning)
{
    for (int tests = 0; tests < 2; tests++) {
        log_book book = {0};
        hem_request *request = NULL;
        team = new_world((hem_options){.log = log_to_book, .log_arg = &book});
        if (my_rank == 0 && tests) {
            ASSERT_OK(hem_irecv(team, NULL, 0, EARLY, 0, &request));
            for (; !has_logged(&book); dawdle(1))
                ASSERT_OK(hem_test(&request, &(bool){false}, NULL));
        } else if (my_rank == 0) {
            ASSERT_OK(hem_progress_until(team, has_logged, &book));
        }
        ASSERT_OK(hem_finalize(team));
        ck_assert_int_eq(book.count, my_rank == 0);
        ck_assert(my_rank != 0 || strstr(book.first, "has called hem_finalize"));
    }
}

static void answer_by_tag(const hem_am *message, void *unused)
{
    static const int64_t answer = 42;
    (void)unused;
    ASSERT_OK(hem_isend(team, &answer, sizeof answer, message->source, 0, &(hem_request *){NULL}));
}

/* All this takes longer than it does to find that a wait is in vain. */
START_TEST(what_can_still_end_does)
{
    int64_t *word = NULL;
    team = new_world((hem_options){0});
    ASSERT_OK(hem_alloc(team, sizeof *word, HEM_HOST, (void **)&word));
    ASSERT_OK(hem_am_register(team, 0, answer_by_tag, NULL));
    if (my_rank == EARLY)
        ASSERT_OK(hem_send(team, NULL, 0, 0, 5));
    if (my_rank == 2) {
        dawdle(800);
        ASSERT_OK(hem_send(team, NULL, 0, 0, 6));
    }
    if (my_rank == 0) {
        uint64_t old = 1;
        ASSERT_OK(hem_recv(team, NULL, 0, HEM_ANY_SOURCE, 6, NULL));
        ASSERT_OK(hem_recv(team, NULL, 0, EARLY, 5, NULL));
        ASSERT_OK(hem_atomic_add64(team, word, EARLY, 0, 1, &old));
        ASSERT_OK(hem_am_send(team, EARLY, 0, NULL, 0, NULL, 0));
        ASSERT_OK(hem_recv(team, &number, sizeof number, EARLY, 0, NULL));
        ck_assert(old == 0 && number == 42);
    }
    ASSERT_OK(hem_finalize(team));
}

Suite *early_ends_suite(void)
{
    return JOB_SUITE("early ends", waits_for_messages_fail, collectives_and_plans_fail,
                     a_plan_that_it_has_left_running_hides_nothing,
                     what_may_be_given_up_draws_a_warning, what_can_still_end_does);
}

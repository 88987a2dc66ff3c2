/* Rank 0 waits for rank 2. */
#include "faults/suites.h"
#include "team/team.h"

#include <stdio.h>

enum { LATE = 2 };

static log_book book;
static int trial;

static void log_and_release(const char *text, void *armed)
{
    if (!*(bool *)armed)
        return;
    log_to_book(text, &book);
    note_write("warned", trial, "", 1);
}

/* Rank 2 stays away until rank 0 has warned, and then for longer. */
static void begin_trial(bool *armed, unsigned milliseconds)
{
    book = (log_book){0};
    *armed = my_rank == 0;
    trial++;
    if (my_rank == LATE) {
        note_read("warned", trial, &(char){0}, 1);
        dawdle(milliseconds);
    }
}

#define ASSERT_WARNS(waiting_call, late_call, words)                                               \
    do {                                                                                           \
        begin_trial(&armed, 0);                                                                    \
        if (my_rank == 0) {                                                                        \
            ASSERT_OK(waiting_call);                                                               \
            ASSERT_CONTAINS(book.first, "hem, rank 0: rank 0 has waited");                         \
            ASSERT_CONTAINS(book.first, words);                                                    \
        } else if (my_rank == LATE) {                                                              \
            ASSERT_OK(late_call);                                                                  \
        }                                                                                          \
        armed = false;                                                                             \
    } while (0)

static bool armed;

static hem_team *watchful_world(void)
{
    return new_world(
        (hem_options){.stall_warning = 0.03, .log = log_and_release, .log_arg = &armed});
}

/* In it the late rank is 0 and the waiting one is 1, so a text with the team's numbers shows. */
static hem_team *pair_in(hem_team *team)
{
    hem_team *pair = NULL;
    ASSERT_OK(hem_team_split(team, my_rank == 1, -my_rank, &pair));
    return pair;
}

static void set_flag(const hem_am *message, void *flag)
{
    (void)message;
    *(bool *)flag = true;
}

static bool is_set(void *flag)
{
    return *(bool *)flag;
}

START_TEST(a_wait_for_a_message_names_its_peer)
{
    hem_team *const watchful = watchful_world(), *const pair = pair_in(watchful);
    void *const data = buffer_new(HUGE_BYTES);
    hem_request *request = NULL;
    bool flag = false;
    ASSERT_WARNS(hem_recv(pair, NULL, 0, 0, 7, NULL), hem_send(pair, NULL, 0, 1, 7),
                 "in hem_recv for rank 2 to send a message with tag 7");
    ASSERT_WARNS(hem_send(pair, data, HUGE_BYTES, 0, 8),
                 hem_recv(pair, data, HUGE_BYTES, 1, 8, NULL),
                 "in hem_send for rank 2 to receive a message with tag 8");
    ASSERT_WARNS(hem_probe(pair, HEM_ANY_SOURCE, HEM_ANY_TAG, NULL), hem_send(pair, NULL, 0, 1, 9),
                 "in hem_probe for any rank to send a message with any tag");
    ASSERT_OK(hem_irecv(pair, NULL, 0, 0, 10, &request));
    ASSERT_WARNS(hem_wait_any(&request, 1, &(size_t){0}, NULL), hem_send(pair, NULL, 0, 1, 10),
                 "in hem_wait_any for one of its requests, such as for rank 2 to send");
    ASSERT_OK(hem_am_register(pair, 0, set_flag, &flag));
    ASSERT_WARNS(hem_am_send(pair, 0, 0, NULL, 0, data, HUGE_BYTES),
                 hem_progress_until(pair, is_set, &flag),
                 "in hem_am_send for rank 2 to take an active message");
    ASSERT_WARNS(hem_progress_until(pair, is_set, &flag), hem_am_send(pair, 1, 0, NULL, 0, NULL, 0),
                 "in hem_progress_until for the caller's own condition");
    ASSERT_OK(hem_finalize(watchful));
}

START_TEST(a_wait_in_a_collective_names_its_peer)
{
    hem_team *const watchful = watchful_world(), *const pair = pair_in(watchful), *copy = NULL;
    const size_t beyond_all_buffers = 12 << 20;
    void *const data = buffer_new(beyond_all_buffers);
    ASSERT_WARNS(hem_team_dup(pair, &copy), hem_team_dup(pair, &copy),
                 "in hem_team_dup for rank 2 to make the same call");
    ASSERT_WARNS(hem_barrier(pair), hem_barrier(pair),
                 "in hem_barrier for rank 2 to make the same call");
    ASSERT_WARNS(hem_barrier(pair), hem_barrier(pair),
                 "in hem_barrier for rank 2 to send its data");
    ASSERT_WARNS(hem_bcast(pair, data, beyond_all_buffers, 1),
                 hem_bcast(pair, data, beyond_all_buffers, 1),
                 "in hem_bcast for rank 2 to take its data");
    ASSERT_WARNS(hem_team_free(copy), hem_team_free(copy),
                 "in hem_team_free for rank 2 to make the same call");
    ASSERT_OK(hem_finalize(watchful));
}

START_TEST(a_plan_does_not_blame_the_peer_that_was_on_time)
{
    hem_team *const watchful = watchful_world();
    const hem_transfer receives[] = {
        {.peer = 1, .receive = true, .data = buffer_new(8), .bytes = 8},
        {.peer = 2, .receive = true, .data = buffer_new(8), .bytes = 8}};
    const hem_transfer send = {.peer = 0, .data = buffer_new(8), .bytes = 8};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(watchful, my_rank ? &send : receives, my_rank ? 1 : 2, &plan));
    if (my_rank == 1)
        ASSERT_OK(hem_plan_run(plan));
    meet("on time", HEM_NO_RANK);
    ASSERT_WARNS(hem_plan_run(plan), hem_plan_run(plan),
                 "in hem_plan_run for rank 2 to send its data:");
    ASSERT_OK(hem_finalize(watchful));
}

START_TEST(a_rank_that_computes_is_no_fault_and_draws_one_warning)
{
    hem_team *const watchful = watchful_world();
    begin_trial(&armed, 700);
    if (my_rank == LATE)
        ASSERT_OK(hem_send(watchful, NULL, 0, 0, 0));
    if (my_rank == 0)
        ASSERT_OK(hem_recv(watchful, NULL, 0, LATE, 0, NULL));
    armed = false;
    ck_assert_int_eq(book.count, my_rank == 0);
    ASSERT_OK(hem_finalize(watchful));
}

/* Only rank 0 has a limit. The others hear of it, rank 2 when it is back from its work. */
START_TEST(a_timeout_has_the_text_of_the_warning)
{
    const hem_options options = {
        .timeout = my_rank == 0 ? 2 : -1, .stall_warning = 1, .log = log_to_book, .log_arg = &book};
    hem_team *const limited = new_world(options);
    book = (log_book){0};
    if (my_rank == LATE)
        note_read("timeout", 0, &(char){0}, 1);
    const double began = now();
    ASSERT_STATUS(hem_recv(limited, NULL, 0, my_rank ? 0 : LATE, 3, NULL), HEM_ERR_TIMEOUT);
    ASSERT_ERROR_SAYS("rank 0 has waited");
    ASSERT_ERROR_SAYS("for rank 2 to send a message with tag 3");
    ASSERT_ERROR_SAYS("HEM_TIMEOUT");
    if (my_rank == 0) {
        ck_assert_double_ge(now() - began, options.timeout);
        ck_assert_int_eq(book.count, 1);
        ASSERT_CONTAINS(book.first, " s in hem_recv");
        ASSERT_ERROR_SAYS(strstr(book.first, " s in hem_recv"));
        note_write("timeout", 0, "", 1);
    }
    finalize_broken(limited, HEM_ERR_TIMEOUT);
}

/* With `apart` the reader has a segment of its own, as if System V memory had been short. */
static void give_up_a_long_send(bool apart)
{
    enum { BYTES = 8 << 20 };
    static hem_segment own;
    hem_team *const limited = new_world((hem_options){0});
    hem_node *const node = &limited->net->node;
    hem_segment *const shared = node->segment;
    hem_plan *plan = NULL;
    void *memory = NULL;
    ASSERT_OK(hem_alloc(limited, my_rank == 1 ? 0 : BYTES, HEM_HOST, &memory));
    const hem_transfer one = {.peer = my_rank == 1 ? HEM_NO_RANK : LATE - my_rank,
                              .receive = my_rank == LATE,
                              .data = memory,
                              .bytes = my_rank == 1 ? 0 : BYTES};
    ASSERT_OK(hem_message_plan(limited, &one, 1, &plan));
    ASSERT_OK(hem_plan_run(plan));
    ASSERT_OK(hem_barrier(limited));
    if (apart && my_rank == LATE) {
        shared->attached--;
        own.local_size = shared->local_size;
        node->segment = &own;
    }
    meet(apart ? "apart" : "together", HEM_NO_RANK);
    if (my_rank == 0) {
        limited->net->options.timeout = 0.1;
        memset(memory, 1, BYTES);
        if (hem_plan_run(plan) != HEM_OK)
            memset(memory, 2, BYTES);
    }
    meet(apart ? "reused apart" : "reused", HEM_NO_RANK);
    /* As with a core of its own, the reader is then done before it polls UCX. */
    limited->net->pace.spins = 1024;
    if (my_rank == LATE && hem_plan_run(plan) == HEM_OK)
        ck_assert_ptr_null(memchr(memory, 2, BYTES));
    const hem_status cause = hem_recv(limited, NULL, 0, my_rank == 0 ? LATE : 0, 0, NULL);
    ck_assert(cause == HEM_ERR_TIMEOUT || (apart && cause == HEM_ERR_PEER));
    node->segment = shared;
    finalize_broken(limited, cause);
}

START_TEST(a_late_reader_gets_nothing_that_was_written_after_a_timeout)
{
    give_up_a_long_send(false);
    give_up_a_long_send(true);
}

Suite *stalls_suite(void)
{
    return JOB_SUITE("stalls", a_wait_for_a_message_names_its_peer,
                     a_wait_in_a_collective_names_its_peer,
                     a_plan_does_not_blame_the_peer_that_was_on_time,
                     a_rank_that_computes_is_no_fault_and_draws_one_warning,
                     a_timeout_has_the_text_of_the_warning,
                     a_late_reader_gets_nothing_that_was_written_after_a_timeout);
}

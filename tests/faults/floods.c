/* Rank 1 of three outruns rank 0. */
#include "faults/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { RECEIVER, SENDER, THIRD };
enum { LIMIT = 1 << 20, BYTES = 8000, MESSAGES = 12000, MOST_MIB = 32, BEYOND_LIMIT = 800 };
enum { FLOOD, LAST };

static hem_team *team;
static log_book book;
static int64_t data[BYTES / sizeof(int64_t)];
static long mib_before;
static int handled;

static long peak_mib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

static void begin(hem_options options)
{
    options.buffer_limit = my_rank == THIRD ? LIMIT : 0;
    options.log = log_to_book;
    options.log_arg = &book;
    book = (log_book){0};
    handled = 0;
    team = new_world(options);
    mib_before = peak_mib();
}

/* The flood is three times as large. A sanitizer keeps what is freed, and has its own say. */
static void end_within_bound(void)
{
    ASSERT_OK(hem_barrier(team));
    if (!getenv("ASAN_OPTIONS"))
        ck_assert_int_lt(peak_mib() - mib_before, MOST_MIB);
    ck_assert_msg(book.count == 0, "%s", book.first);
    ASSERT_OK(hem_finalize(team));
}

static void end_with_one_warning(void)
{
    ASSERT_OK(hem_finalize(team));
    ck_assert_int_eq(book.count, my_rank == SENDER);
    if (my_rank == SENDER)
        ASSERT_CONTAINS(book.first, "rank 0 is not taking the messages that rank 1 has sent it");
}

static void take_in_all_that_comes(void)
{
    for (const double end = now() + 0.4; now() < end;)
        ASSERT_OK(hem_progress(team));
}

static void send_numbers(int count, size_t bytes)
{
    for (data[0] = 0; data[0] < count; data[0]++)
        ASSERT_OK(hem_send(team, data, bytes, RECEIVER, FLOOD));
}

static void receive_numbers(int count)
{
    for (int i = 0; i < count; i++) {
        ASSERT_OK(hem_recv(team, data, BYTES, HEM_ANY_SOURCE, FLOOD, NULL));
        if (data[0] != i)
            ck_abort_msg("message %d is number %d", i, (int)data[0]);
    }
}

static void flood_with(int count, size_t bytes)
{
    begin((hem_options){0});
    if (my_rank == SENDER)
        send_numbers(count, bytes);
    if (my_rank == RECEIVER) {
        take_in_all_that_comes();
        receive_numbers(count);
    }
    end_within_bound();
}

START_TEST(plain_sends)
{
    flood_with(MESSAGES, BYTES);
}

START_TEST(short_sends)
{
    flood_with(20 * MESSAGES, sizeof *data);
    flood_with(2 * MESSAGES, 100);
}

/* A blocking send comes behind those that are held. */
START_TEST(requests)
{
    static hem_request *sends[MESSAGES];
    static int64_t numbers[MESSAGES + COUNT(data)];
    begin((hem_options){0});
    for (int i = 0; my_rank == SENDER && i < MESSAGES; i++) {
        numbers[i] = i;
        ASSERT_OK(hem_isend(team, &numbers[i], BYTES, RECEIVER, FLOOD, &sends[i]));
    }
    ASSERT_OK(hem_barrier(team));
    data[0] = MESSAGES;
    if (my_rank == SENDER)
        ASSERT_OK(hem_send(team, data, sizeof *data, RECEIVER, FLOOD));
    if (my_rank == RECEIVER) {
        take_in_all_that_comes();
        receive_numbers(MESSAGES + 1);
    }
    ASSERT_OK(hem_wait_all(sends, MESSAGES, NULL));
    end_within_bound();
}

START_TEST(while_the_receiver_waits_for_a_rank_that_computes)
{
    begin((hem_options){0});
    if (my_rank == SENDER)
        send_numbers(MESSAGES, BYTES);
    if (my_rank == THIRD) {
        dawdle(600);
        ASSERT_OK(hem_send(team, NULL, 0, RECEIVER, LAST));
    }
    if (my_rank == RECEIVER) {
        ASSERT_OK(hem_recv(team, NULL, 0, THIRD, LAST, NULL));
        receive_numbers(MESSAGES);
    }
    end_within_bound();
}

static void count_in_order(const hem_am *message, void *unused)
{
    (void)unused;
    if (*(const int64_t *)message->payload != handled++)
        ck_abort_msg("active message %d is out of order", handled - 1);
}

static bool has_handled(void *count)
{
    return handled == *(const int *)count;
}

static void send_active(int count, size_t bytes)
{
    for (data[0] = 0; data[0] < count; data[0]++)
        ASSERT_OK(hem_am_send(team, RECEIVER, FLOOD, NULL, 0, data, bytes));
}

static void handle(int count, hem_am_handler handler)
{
    ASSERT_OK(hem_am_register(team, FLOOD, handler, NULL));
    ASSERT_OK(hem_progress_until(team, has_handled, &count));
}

START_TEST(active_messages)
{
    begin((hem_options){0});
    if (my_rank == SENDER)
        send_active(MESSAGES, BYTES);
    if (my_rank == RECEIVER) {
        take_in_all_that_comes();
        handle(MESSAGES, count_in_order);
    }
    end_within_bound();
}

static void pass_on_at_length(const hem_am *message, void *unused)
{
    count_in_order(message, unused);
    data[0] = handled - 1;
    ASSERT_OK(hem_am_send(team, THIRD, FLOOD, NULL, 0, data, BYTES));
}

/* A handler's sends never wait, and the rank that they are for computes. */
START_TEST(what_handlers_send)
{
    begin((hem_options){0});
    if (my_rank == SENDER)
        send_active(MESSAGES, sizeof *data);
    if (my_rank == RECEIVER)
        handle(MESSAGES, pass_on_at_length);
    if (my_rank == THIRD) {
        dawdle(400);
        handle(MESSAGES, count_in_order);
    }
    end_within_bound();
}

static void flood_stream(int count, size_t bytes)
{
    begin((hem_options){0});
    for (data[0] = 0; my_rank == SENDER && data[0] < count; data[0]++)
        ASSERT_OK(hem_stream_send(team, data, bytes, RECEIVER));
    if (my_rank == RECEIVER)
        take_in_all_that_comes();
    for (int i = 0; my_rank == RECEIVER && i < count; i++) {
        ASSERT_OK(hem_stream_recv_all(team, data, bytes, SENDER));
        if (data[0] != i)
            ck_abort_msg("piece %d is number %d", i, (int)data[0]);
    }
    end_within_bound();
}

START_TEST(a_stream)
{
    flood_stream(MESSAGES, BYTES);
    flood_stream(2 * MESSAGES, 100);
}

static hem_plan *one_way_plan(int from, int to, int64_t *numbers, size_t bytes)
{
    const hem_transfer transfer = {.peer = my_rank == from ? to
                                           : my_rank == to ? from
                                                           : HEM_NO_RANK,
                                   .receive = my_rank == to,
                                   .data = numbers,
                                   .bytes = bytes};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(team, &transfer, 1, &plan));
    return plan;
}

START_TEST(a_plan)
{
    begin((hem_options){.lane = HEM_LANE_TAG});
    hem_plan *const plan = one_way_plan(SENDER, RECEIVER, data, BYTES);
    if (my_rank == RECEIVER)
        take_in_all_that_comes();
    for (int i = 0; my_rank != THIRD && i < MESSAGES; i++) {
        data[0] = my_rank == SENDER ? i : -1;
        ASSERT_OK(hem_plan_run(plan));
        if (data[0] != i)
            ck_abort_msg("run %d brought number %d", i, (int)data[0]);
    }
    end_within_bound();
}

/* For more rounds than a tag lane lets a sender be ahead. */
START_TEST(plans_in_opposite_orders)
{
    begin((hem_options){.lane = HEM_LANE_TAG});
    hem_plan *const plans[] = {one_way_plan(0, 1, &data[0], sizeof *data),
                               one_way_plan(1, 0, &data[1], sizeof *data)};
    for (int i = 1; my_rank != THIRD && i <= MESSAGES; i++) {
        data[my_rank] = i;
        ASSERT_OK(hem_plan_run(plans[my_rank]));
        ASSERT_OK(hem_plan_run(plans[!my_rank]));
        if (data[!my_rank] != i)
            ck_abort_msg("round %d brought number %d", i, (int)data[!my_rank]);
    }
    end_within_bound();
}

START_TEST(unflushed_adds_and_puts)
{
    /* It takes some 200,000 to fill the sockets. From UCX 1.16 each waits for its answer. */
    const char *const effort = getenv("TEST_EFFORT");
    const bool may_queue = strverscmp(hem_ucx_version(), "1.16") < 0;
    const int count = may_queue && effort && strcmp(effort, "full") == 0 ? 500000 : 10000;
    uint64_t *words = NULL;
    begin((hem_options){0});
    ASSERT_OK(hem_alloc(team, 2 * sizeof *words, HEM_HOST, (void **)&words));
    dawdle(my_rank == RECEIVER ? (unsigned)count / 100 : 0);
    for (int i = 0; my_rank == SENDER && i < count; i++)
        ASSERT_OK(hem_atomic_add64(team, words, RECEIVER, 0, 1, NULL));
    for (int i = 0; my_rank == SENDER && i < count / 2; i++)
        ASSERT_OK(hem_put(team, words, RECEIVER, sizeof *words, &(uint64_t){7}, sizeof *words));
    ASSERT_OK(hem_flush(team, HEM_ALL_RANKS));
    ASSERT_OK(hem_barrier(team));
    ck_assert(my_rank != RECEIVER || (words[0] == (uint64_t)count && words[1] == 7));
    end_within_bound();
}

/* ---- Programs that need more than the limit -------------------------------------------------- */

static void flood_before(void (*meeting)(void), hem_options options)
{
    begin(options);
    for (int round = 0; round < 2; round++) {
        if (my_rank == SENDER)
            send_numbers(BEYOND_LIMIT, BYTES);
        meeting();
        if (my_rank == RECEIVER)
            receive_numbers(BEYOND_LIMIT);
    }
    end_with_one_warning();
}

static void barrier(void)
{
    ASSERT_OK(hem_barrier(team));
}

static void word_by_way_of_the_third(void)
{
    if (my_rank != SENDER)
        ASSERT_OK(hem_recv(team, NULL, 0, previous_rank, LAST, NULL));
    if (my_rank != RECEIVER)
        ASSERT_OK(hem_send(team, NULL, 0, next_rank, LAST));
}

static void word_that_is_polled_for(void)
{
    if (my_rank == SENDER)
        ASSERT_OK(hem_send(team, NULL, 0, RECEIVER, LAST));
    for (bool found = my_rank != RECEIVER; !found;)
        ASSERT_OK(hem_iprobe(team, HEM_ANY_SOURCE, LAST, &found, NULL));
    if (my_rank == RECEIVER)
        ASSERT_OK(hem_recv(team, NULL, 0, SENDER, LAST, NULL));
}

/* Without a timeout no loan is due before the test's own limit, and with one nothing times out. */
START_TEST(let_through_where_ranks_wait_for_each_other)
{
    flood_before(barrier, (hem_options){.timeout = -1});
    flood_before(word_by_way_of_the_third, (hem_options){.timeout = -1});
    flood_before(word_that_is_polled_for, (hem_options){.timeout = my_rank == SENDER ? 2 : -1});
}

START_TEST(let_through_to_a_rank_that_receives_the_last_first)
{
    static hem_request *sends[BEYOND_LIMIT];
    begin((hem_options){.timeout = -1});
    for (int i = 0; my_rank == SENDER && i < BEYOND_LIMIT; i++)
        ASSERT_OK(hem_isend(team, data, BYTES, RECEIVER, (uint32_t)i, &sends[i]));
    for (int i = BEYOND_LIMIT; my_rank == RECEIVER && i-- > 0;)
        ASSERT_OK(hem_recv(team, data, BYTES, SENDER, (uint32_t)i, NULL));
    ASSERT_OK(hem_barrier(team));
    ASSERT_OK(hem_wait_all(sends, BEYOND_LIMIT, NULL));
    end_with_one_warning();
}

START_TEST(let_through_to_a_rank_in_finalize)
{
    begin((hem_options){.timeout = -1});
    if (my_rank == SENDER) {
        send_active(BEYOND_LIMIT, BYTES);
        for (int i = 0; i < BEYOND_LIMIT; i++)
            ASSERT_OK(hem_stream_send(team, data, BYTES, RECEIVER));
    }
    end_with_one_warning();
}

/* The receiver waits in hem for a rank that waits elsewhere, as in MPI, for the sender. */
START_TEST(let_through_slowly_where_no_probe_returns)
{
    /* A little more than the window and the overdraft. */
    const int count = is_over_tcp() ? 650 : 380;
    begin((hem_options){.timeout = my_rank == SENDER ? 1 : -1});
    if (my_rank == SENDER) {
        send_numbers(count, BYTES);
        note_write("sent", SENDER, "", 1);
    }
    if (my_rank == THIRD) {
        note_read("sent", SENDER, &(char){0}, 1);
        ASSERT_OK(hem_send(team, NULL, 0, RECEIVER, LAST));
    }
    if (my_rank == RECEIVER) {
        ASSERT_OK(hem_recv(team, NULL, 0, THIRD, LAST, NULL));
        receive_numbers(count);
    }
    meet("received", HEM_NO_RANK);
    end_with_one_warning();
}

/* As if in MPI_Barrier, first the sender waits elsewhere for the receiver, then the other way
   round. A socket takes all these messages. */
START_TEST(what_the_transport_takes_needs_no_credit)
{
    enum { SHORT = 100, MANY = 2000 };
    static hem_request *sends[MANY];
    if (!is_over_tcp())
        return;
    begin((hem_options){0});
    ASSERT_OK(hem_barrier(team));
    for (int i = 0; my_rank == SENDER && i < MANY; i++)
        ASSERT_OK(hem_isend(team, data, SHORT, RECEIVER, FLOOD, &sends[i]));
    for (int i = 0; my_rank == RECEIVER && i < MANY; i++)
        ASSERT_OK(hem_recv(team, data, SHORT, SENDER, FLOOD, NULL));
    meet("taken", HEM_NO_RANK);
    ASSERT_OK(hem_wait_all(sends, MANY, NULL));
    if (my_rank == SENDER)
        send_numbers(MANY, SHORT);
    meet("given", HEM_NO_RANK);
    if (my_rank == RECEIVER)
        receive_numbers(MANY);
    end_within_bound();
}

/* The last send waits for longer than the stall warning, behind others that are being received. */
START_TEST(a_queue_that_moves_is_no_stall)
{
    static hem_request *sends[2 * BEYOND_LIMIT];
    begin((hem_options){.stall_warning = my_rank == SENDER ? 0.7 : -1});
    for (size_t i = 0; my_rank == SENDER && i < COUNT(sends); i++)
        ASSERT_OK(hem_isend(team, data, BYTES, RECEIVER, FLOOD, &sends[i]));
    if (my_rank == SENDER)
        ASSERT_OK(hem_send(team, NULL, 0, RECEIVER, FLOOD));
    for (size_t i = 0; my_rank == RECEIVER && i <= COUNT(sends); i++) {
        ASSERT_OK(hem_recv(team, data, BYTES, SENDER, FLOOD, NULL));
        dawdle(i % 16 == 0 ? 10 : 0);
    }
    ASSERT_OK(hem_wait_all(sends, COUNT(sends), NULL));
    /* The sender's requests may have ended long before their messages are received. */
    while (my_rank == SENDER && !note_exists("drained", RECEIVER))
        ASSERT_OK(hem_progress(team));
    note_write("drained", my_rank, "", 1);
    end_within_bound();
}

static void answer_at_length(const hem_am *message, void *unused)
{
    (void)unused;
    if (my_rank == RECEIVER)
        ASSERT_OK(hem_am_send(team, message->source, FLOOD, NULL, 0, data, BYTES));
    handled++;
}

/* Rank 2 asks for much and stays away until rank 1 has had its answers. */
START_TEST(a_rank_that_takes_no_answers_holds_up_no_other)
{
    enum { FEW = 3 };
    begin((hem_options){.timeout = -1});
    ASSERT_OK(hem_am_register(team, FLOOD, answer_at_length, NULL));
    ASSERT_OK(hem_barrier(team));
    if (my_rank == THIRD) {
        send_active(BEYOND_LIMIT, sizeof *data);
        note_write("asked", THIRD, "", 1);
        note_read("answered", SENDER, &(char){0}, 1);
    }
    if (my_rank == SENDER)
        note_read("asked", THIRD, &(char){0}, 1);
    for (int count = 1; my_rank == SENDER && count <= FEW; count++) {
        send_active(1, sizeof *data);
        ASSERT_OK(hem_progress_until(team, has_handled, &count));
    }
    if (my_rank == SENDER)
        note_write("answered", SENDER, "", 1);
    const int counts[] = {BEYOND_LIMIT + FEW, FEW, BEYOND_LIMIT};
    ASSERT_OK(hem_progress_until(team, has_handled, (void *)&counts[my_rank]));
    end_within_bound();
}

/* Requests that are held have not reached UCX, and must end with the world like any other. */
START_TEST(held_requests_end_with_the_world)
{
    static hem_request *sends[BEYOND_LIMIT];
    begin((hem_options){0});
    for (int i = 0; my_rank == SENDER && i < BEYOND_LIMIT; i++)
        ASSERT_OK(hem_isend(team, data, BYTES, RECEIVER, FLOOD, &sends[i]));
    meet("held", HEM_NO_RANK);
    if (my_rank == THIRD)
        ASSERT_OK(hem_abort(team, "enough"));
    if (my_rank == SENDER)
        ASSERT_STATUS(hem_wait_all(sends, BEYOND_LIMIT, NULL), HEM_ERR_ABORTED);
    else
        ASSERT_STATUS(hem_recv(team, NULL, 0, THIRD, LAST, NULL), HEM_ERR_ABORTED);
    finalize_broken(team, HEM_ERR_ABORTED);
}

int main(void)
{
    Suite *const suites[] = {
        JOB_SUITE("bounds", plain_sends, short_sends, requests,
                  while_the_receiver_waits_for_a_rank_that_computes, active_messages,
                  what_handlers_send, a_stream, a_plan, plans_in_opposite_orders,
                  unflushed_adds_and_puts),
        JOB_SUITE("beyond", let_through_where_ranks_wait_for_each_other,
                  let_through_to_a_rank_that_receives_the_last_first,
                  let_through_to_a_rank_in_finalize, let_through_slowly_where_no_probe_returns,
                  held_requests_end_with_the_world, what_the_transport_takes_needs_no_credit,
                  a_queue_that_moves_is_no_stall, a_rank_that_takes_no_answers_holds_up_no_other)};
    return job_run(suites, COUNT(suites));
}

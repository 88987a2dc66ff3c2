/* How a wait spends its time, and what counts as time in which it got nowhere. Rank 0 waits, and
   the stall warning stands for the timeout, whose clock it shares. */
#include "faults/suites.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static log_book book;

static hem_team *impatient_world(double seconds)
{
    hem_team *const team =
        new_world((hem_options){.stall_warning = seconds, .log = log_to_book, .log_arg = &book});
    ASSERT_OK(hem_barrier(team));
    book = (log_book){0};
    return team;
}

START_TEST(time_in_which_a_rank_is_stopped_does_not)
{
    pid_t waiter = getpid();
    ASSERT_OK(hem_bcast(world, &waiter, sizeof waiter, 0));
    hem_team *const team = impatient_world(1.2);
    if (my_rank == 0) {
        ASSERT_OK(hem_recv(team, NULL, 0, 1, 0, NULL));
        ck_assert_msg(book.count == 0, "%s", book.first);
    } else if (my_rank == 1) {
        dawdle(100);
        kill(waiter, SIGSTOP);
        dawdle(1500);
        kill(waiter, SIGCONT);
        dawdle(100);
        ASSERT_OK(hem_send(team, NULL, 0, 0, 0));
    }
    ASSERT_OK(hem_finalize(team));
}

/* A timer slows the sender to a crawl, so that a transfer lasts although it moves all the time. */
enum { CRAWL_BYTES = 96 << 20, PAUSES = 30 };
static bool armed, handled;
static volatile sig_atomic_t pauses_left;

static void crawl(int signal)
{
    (void)signal;
    if (pauses_left == 0)
        return;
    pauses_left--;
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 800}, NULL);
}

static void note_handled(const hem_am *message, void *unused)
{
    (void)unused;
    handled = message->payload_bytes == CRAWL_BYTES;
}

static bool is_handled(void *unused)
{
    (void)unused;
    return handled;
}

static void transfer(hem_team *team, int kind, void *data)
{
    if (kind == 0)
        ASSERT_OK(my_rank ? hem_send(team, data, CRAWL_BYTES, 0, 0)
                          : hem_recv(team, data, CRAWL_BYTES, HEM_ANY_SOURCE, 0, NULL));
    else if (kind == 1)
        ASSERT_OK(my_rank ? hem_am_send(team, 0, 0, NULL, 0, data, CRAWL_BYTES)
                          : hem_progress_until(team, is_handled, NULL));
    else
        ASSERT_OK(my_rank ? hem_stream_send(team, data, CRAWL_BYTES, 0)
                          : hem_stream_recv_all(team, data, CRAWL_BYTES, 1));
}

START_TEST(time_in_which_a_long_message_flows_does_not)
{
    hem_team *const team = impatient_world(0.4);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = crawl, .sa_flags = SA_RESTART}, NULL);
    void *const data = calloc(1, CRAWL_BYTES);
    ASSERT_OK(hem_am_register(team, 0, note_handled, NULL));
    /* On a busy machine the sender may really stand still, but not every time. */
    for (int kind = 0, tries = 1; kind < 3; tries++) {
        ASSERT_OK(hem_barrier(world));
        book = (log_book){0};
        pauses_left = my_rank == 1 ? PAUSES : 0;
        crawl(SIGALRM);
        if (my_rank < 2)
            transfer(team, kind, data);
        pauses_left = 0;
        int32_t warnings = book.count > 0;
        ck_assert_msg(!warnings || tries < 8, "kind %d: %s", kind, book.first);
        ASSERT_OK(hem_allreduce(world, &warnings, &warnings, 1, HEM_I32, HEM_SUM));
        kind += warnings == 0;
    }
    free(data);
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(hem_finalize(team));
}

static void ignore(const hem_am *message, void *unused)
{
    (void)message, (void)unused;
}

static void note_warning(const char *text, void *unused)
{
    (void)unused;
    if (armed)
        note_write("warned", my_rank, text, 1);
}

/* Rank 1's long message has no receive, rank 0's receive no message, and rank 2 keeps both busy. */
START_TEST(time_in_which_only_other_messages_flow_does)
{
    hem_team *const team = new_world((hem_options){.stall_warning = 0.3, .log = note_warning});
    void *const data = calloc(1, CRAWL_BYTES);
    ASSERT_OK(hem_am_register(team, 0, ignore, NULL));
    ASSERT_OK(hem_barrier(world));
    armed = true;
    if (my_rank == 0) {
        ASSERT_OK(hem_recv(team, data, CRAWL_BYTES, HEM_ANY_SOURCE, 1, NULL));
        ASSERT_OK(hem_recv(team, data, CRAWL_BYTES, 1, 0, NULL));
    } else if (my_rank == 1) {
        ASSERT_OK(hem_send(team, data, CRAWL_BYTES, 0, 0));
    } else {
        for (int i = 0; !note_exists("warned", 0) || !note_exists("warned", 1); i++) {
            ASSERT_OK(hem_am_send(team, i % 2, 0, NULL, 0, NULL, 0));
            usleep(100);
        }
        ASSERT_OK(hem_send(team, NULL, 0, 0, 1));
    }
    armed = false;
    free(data);
    ASSERT_OK(hem_finalize(team));
}

static int looks, looks_before_idle;

static void note_idle(void *unused)
{
    (void)unused;
    if (looks_before_idle == 0)
        looks_before_idle = looks;
}

static bool count_looks(void *unused)
{
    (void)unused;
    return ++looks > 300;
}

/* The first wait lets hem find that it has a core to itself, if it has, and so may spin. */
START_TEST(idle_is_called_early_in_a_wait)
{
    hem_team *const team = new_world((hem_options){.idle = note_idle});
    for (int wait = 0; my_rank == 0 && wait < 2; wait++) {
        looks = looks_before_idle = 0;
        ASSERT_OK(hem_progress_until(team, count_looks, NULL));
    }
    ck_assert(my_rank != 0 || (looks_before_idle > 0 && looks_before_idle <= 64));
    meet("idled", HEM_NO_RANK);
    ASSERT_OK(hem_finalize(team));
}

/* A writer may miss a flag that goes up just then, so the sleep after that has to be brief. */
START_TEST(the_first_sleep_is_brief)
{
    hem_team *const team = new_world((hem_options){0});
    int descriptor, milliseconds = 0;
    void *memory = NULL;
    ASSERT_OK(hem_alloc(team, 1, HEM_HOST, &memory));
    /* In shared memory this takes the flag down, if an earlier wait has raised it. */
    ASSERT_OK(hem_put(team, memory, my_rank, 0, "", 1));
    while (milliseconds == 0)
        ASSERT_OK(hem_progress_arm(team, &descriptor, &milliseconds));
    ck_assert(milliseconds == 1 || is_over_tcp());
    meet("armed", HEM_NO_RANK);
    ASSERT_OK(hem_finalize(team));
}

Suite *clocks_suite(void)
{
    return JOB_SUITE("clocks", time_in_which_a_rank_is_stopped_does_not,
                     time_in_which_a_long_message_flows_does_not,
                     time_in_which_only_other_messages_flow_does, idle_is_called_early_in_a_wait,
                     the_first_sleep_is_brief);
}

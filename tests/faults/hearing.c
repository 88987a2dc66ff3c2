/* Failures that reach a program which checks no status, and options that reach hem. */
#include "faults/suites.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static log_book book;

static void break_and_go_on(bool quiet)
{
    book = (log_book){0};
    unsetenv("HEM_QUIET");
    hem_team *const team =
        new_world((hem_options){.quiet = quiet, .log = log_to_book, .log_arg = &book});
    setenv("HEM_QUIET", "1", true);
    if (my_rank == 1)
        (void)hem_abort(team, "100% wrong");
    for (int i = 0; i < 3; i++)
        (void)hem_barrier(team);
    (void)hem_finalize(team);
}

START_TEST(the_cause_is_logged_once_unless_quiet)
{
    break_and_go_on(false);
    ck_assert_int_eq(book.count, 1);
    ASSERT_CONTAINS(book.first, "HEM_ERR_ABORTED: rank 1 called hem_abort: 100% wrong");
    break_and_go_on(true);
    ck_assert_int_eq(book.count, 0);
}

static hem_team *_Atomic interruptible;

static void on_signal(int number)
{
    (void)number;
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is made for this
    hem_interrupt(interruptible);
}

static bool raise_once(void *raised)
{
    if (!*(bool *)raised)
        raise(SIGINT);
    *(bool *)raised = true;
    return false;
}

START_TEST(a_signal_handler_ends_the_waits_of_all)
{
    signal(SIGINT, on_signal);
    raise(SIGINT);
    for (int threads = 0; threads < 2; threads++) {
        hem_team *const team = new_world((hem_options){.progress_thread = threads});
        interruptible = team;
        ASSERT_STATUS(my_rank == 1 ? hem_progress_until(team, raise_once, &(bool){false})
                                   : hem_barrier(team),
                      HEM_ERR_ABORTED);
        ASSERT_ERROR_SAYS("rank 1 was interrupted");
        finalize_broken(team, HEM_ERR_ABORTED);
        raise(SIGINT);
    }
    signal(SIGINT, SIG_DFL);
}

START_TEST(the_node_hears_of_a_rank_that_is_interrupted_while_it_computes)
{
    if (is_over_tcp())
        return;
    hem_team *const team = new_world((hem_options){0});
    if (my_rank == 1)
        hem_interrupt(team);
    else
        ASSERT_STATUS(hem_barrier(team), HEM_ERR_ABORTED);
    meet("interrupted", HEM_NO_RANK);
    finalize_broken(team, HEM_ERR_ABORTED);
}

START_TEST(the_clock_is_the_monotonic_one)
{
    const double before = now(), time = hem_time(), after = now();
    ck_assert(before <= time && time <= after);
}

static int gather(const void *mine, void *all, size_t bytes, void *team)
{
    return hem_allgather(team, mine, all, bytes) != HEM_OK;
}

static hem_options with_a_wrong_new_field(size_t struct_size)
{
    return (hem_options){.struct_size = struct_size,
                         .rank = my_rank,
                         .size = world_size,
                         .allgather = gather,
                         .allgather_arg = world,
                         .on_error = (hem_on_error)99};
}

/* A binary of version 1.0 calls the plain function, and has anything at all behind its struct. */
START_TEST(new_fields_are_read_only_where_the_caller_has_them)
{
    enum { FIRST_SIZE = 104 };
    const hem_options unsized = with_a_wrong_new_field(0), old = with_a_wrong_new_field(FIRST_SIZE);
    hem_team *made = NULL;
    ASSERT_STATUS(hem_init(&unsized, &made), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("HEM_ON_ERROR is 99");
    ASSERT_OK((hem_init)(&unsized, &made));
    ASSERT_OK(hem_finalize(made));
    ASSERT_OK(hem_init(&old, &made));
    ASSERT_OK(hem_finalize(made));
}

START_TEST(a_wrong_struct_size_fails_all_ranks)
{
    hem_team *made = NULL;
    ASSERT_STATUS(try_new_world((hem_options){.struct_size = my_rank == 1 ? 8 : 0}, &made),
                  HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("struct_size is 8");
}

Suite *hearing_suite(void)
{
    return JOB_SUITE(
        "hearing", the_cause_is_logged_once_unless_quiet, a_signal_handler_ends_the_waits_of_all,
        the_node_hears_of_a_rank_that_is_interrupted_while_it_computes,
        the_clock_is_the_monotonic_one, new_fields_are_read_only_where_the_caller_has_them,
        a_wrong_struct_size_fails_all_ranks);
}

/* Rank 1 calls hem_abort. */
#include "faults/suites.h"

#include <pthread.h>

enum { CALLER = 1 };

static void assert_aborted(hem_team *team, hem_status status, const char *reason)
{
    ASSERT_STATUS(status, HEM_ERR_ABORTED);
    ASSERT_ERROR_SAYS("rank 1 called hem_abort: ");
    ASSERT_ERROR_SAYS(reason);
    finalize_broken(team, HEM_ERR_ABORTED);
}

static hem_status wait_in_vain(hem_team *team)
{
    return hem_recv(team, NULL, 0, HEM_ANY_SOURCE, 99, NULL);
}

START_TEST(any_text_reaches_every_rank_and_the_first_stays)
{
    static char endless[100000];
    memset(endless, 'x', sizeof endless - 1);
    const char *const texts[][2] = {{"%s%n%999d\n100%", "%s%n%999d\n100%"},
                                    {NULL, "no reason"},
                                    {"", ""},
                                    {endless, endless + sizeof endless - 900}};
    for (size_t i = 0; i < COUNT(texts); i++) {
        hem_team *const team = new_world((hem_options){0});
        if (my_rank == CALLER) {
            ASSERT_OK(hem_abort(team, texts[i][0]));
            ASSERT_OK(hem_abort(team, "an afterthought"));
        }
        assert_aborted(team, hem_barrier(team), texts[i][1]);
    }
    ASSERT_STATUS(hem_abort(NULL, "of nothing"), HEM_ERR_ARGUMENT);
}

START_TEST(on_a_team_it_breaks_the_world)
{
    hem_team *const team = new_world((hem_options){0}), *alone = NULL;
    ASSERT_OK(hem_team_split(team, my_rank, 0, &alone));
    ASSERT_OK(hem_barrier(world));
    if (my_rank == CALLER)
        ASSERT_OK(hem_abort(alone, "alone"));
    assert_aborted(team, wait_in_vain(team), "alone");
}

/* UCX 1.13 aborts if an endpoint is closed in the middle of connecting. */
START_TEST(while_ranks_first_meet)
{
    static char data[100000];
    uint64_t state = (uint64_t)my_rank;
    for (int round = 0; round < 8; round++) {
        hem_team *const team = new_world((hem_options){0});
        hem_request *request;
        dawdle((unsigned)draw(&state, 2));
        if (my_rank == CALLER)
            ASSERT_OK(hem_abort(team, "early"));
        for (int i = 0; i < world_size; i++)
            if (hem_isend(team, data, sizeof data, draw(&state, world_size), 1, &request) == HEM_OK)
                (void)hem_progress(team);
        ck_assert(wait_in_vain(team) != HEM_OK);
        ck_assert(hem_finalize(team) != HEM_OK);
    }
}

static void *abort_soon(void *team)
{
    dawdle(30);
    return hem_abort(team, "by a watchdog") == HEM_OK ? team : NULL;
}

static void abort_during(hem_status (*activity)(hem_team *team))
{
    for (int threads = 0; threads < 2; threads++) {
        hem_team *const team = new_world((hem_options){.threads = threads});
        const bool calls = my_rank == CALLER;
        pthread_t watchdog = {0};
        void *result = team;
        if (calls)
            ck_assert_int_eq(pthread_create(&watchdog, NULL, abort_soon, team), 0);
        const hem_status status = activity(team);
        if (calls)
            pthread_join(watchdog, &result);
        ck_assert_ptr_eq(result, team);
        assert_aborted(team, status, "by a watchdog");
    }
}

/* The caller's own thread stays outside this world until the others have heard. */
static hem_status compute(hem_team *team)
{
    if (my_rank != CALLER)
        ASSERT_STATUS(wait_in_vain(team), HEM_ERR_ABORTED);
    ASSERT_OK(hem_barrier(world));
    return hem_progress(team);
}

static hem_status reduce_for_ever(hem_team *team)
{
    for (int round = 0;; round++) {
        int sum = round % 1000;
        const hem_status status = hem_allreduce(team, &sum, &sum, 1, HEM_I32, HEM_SUM);
        if (status != HEM_OK)
            return status;
        if (sum != round % 1000 * world_size)
            ck_abort_msg("round %d gave a wrong sum", round);
    }
}

static hem_status poll_for_ever(hem_team *team)
{
    hem_status status = HEM_OK;
    while (status == HEM_OK)
        status = hem_progress(team);
    return status;
}

START_TEST(from_another_thread)
{
    abort_during(wait_in_vain);
    abort_during(compute);
    abort_during(reduce_for_ever);
    abort_during(poll_for_ever);
}

static void abort_in_handler(const hem_am *message, void *unused)
{
    (void)unused;
    ASSERT_OK(hem_abort(message->team, "in a handler"));
    ASSERT_STATUS(hem_am_send(message->team, 0, 0, NULL, 0, NULL, 0), HEM_ERR_ABORTED);
}

START_TEST(from_a_handler)
{
    for (int threads = 0; threads < 2; threads++) {
        hem_team *const team = new_world((hem_options){.progress_thread = threads});
        hem_status status = hem_am_register(team, 0, abort_in_handler, NULL);
        ASSERT_OK(hem_barrier(world));
        if (my_rank == 0)
            status = hem_am_send(team, CALLER, 0, NULL, 0, NULL, 0);
        assert_aborted(team, status == HEM_OK ? wait_in_vain(team) : status, "in a handler");
    }
}

/* The others compute, and their queues are full of the caller's messages. By the time that they
   look, its world is gone, while its process is not. */
START_TEST(news_that_finds_no_room)
{
    hem_team *const team = new_world((hem_options){0});
    if (my_rank == CALLER) {
        const void *const data = buffer_new(EAGER_BYTES);
        for (int i = 0; i < 2000; i++)
            ASSERT_OK(hem_isend(team, data, EAGER_BYTES, i % 2 * 2, 0, &(hem_request *){NULL}));
        ASSERT_OK(hem_abort(team, "in a crowd"));
        finalize_broken(team, HEM_ERR_ABORTED);
    }
    meet("crowd", HEM_NO_RANK);
    if (my_rank != CALLER)
        assert_aborted(team, wait_in_vain(team), "in a crowd");
}

Suite *aborts_suite(void)
{
    return JOB_SUITE("aborts", any_text_reaches_every_rank_and_the_first_stays,
                     on_a_team_it_breaks_the_world, while_ranks_first_meet, from_another_thread,
                     from_a_handler, news_that_finds_no_room);
}

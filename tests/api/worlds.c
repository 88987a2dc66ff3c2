/* Further worlds beside the launcher's: their options, their independence and their end. */
#include "suites.h"

#include <stdlib.h>
#include <sys/resource.h>

static void assert_independent_messages(hem_team *second)
{
    /* The second world's ranks are reversed: both messages go to the same process. */
    const int dest = world_size - 1 - next_rank;
    void *recv[] = {buffer_new(8), buffer_new(8)};
    hem_request *requests[2];
    size_t index = 0;
    ASSERT_OK(hem_irecv(world, recv[0], 8, HEM_ANY_SOURCE, HEM_ANY_TAG, &requests[0]));
    ASSERT_OK(hem_irecv(second, recv[1], 8, HEM_ANY_SOURCE, HEM_ANY_TAG, &requests[1]));
    ASSERT_STATUS(hem_wait_any(requests, 2, &index, NULL), HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_send(second, buffer_with(8, my_rank + 100), 8, dest, 0));
    ASSERT_OK(hem_wait(&requests[1], NULL));
    ASSERT_OK(hem_barrier(second));
    ASSERT_OK(hem_send(world, buffer_with(8, my_rank), 8, next_rank, 0));
    ASSERT_OK(hem_wait(&requests[0], NULL));
    ASSERT_PATTERN(recv[0], 8, previous_rank);
    ASSERT_PATTERN(recv[1], 8, previous_rank + 100);
}

START_TEST(a_second_world_has_its_own_ranks_lane_and_traffic)
{
    hem_team *second = job_reversed_world((hem_options){.lane = HEM_LANE_AM});
    ck_assert_int_eq(hem_rank(second), world_size - 1 - my_rank);
    ck_assert_int_eq(hem_size(second), world_size);
    assert_independent_messages(second);

    int root = my_rank;
    ASSERT_OK(hem_bcast(second, &root, sizeof root, 0));
    ck_assert_int_eq(root, world_size - 1);

    const test_field ring =
        field_new(second, (hem_grid_options){.ndims = 1, .cells = {50}, .periodic = {true}},
                  (hem_field){.type = HEM_I32, .ghost = {{1, 1}}});
    hem_plan *plan = NULL;
    ASSERT_STATUS(hem_halo_plan(world, &ring.field, 1, &plan), HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_halo_plan(second, &ring.field, 1, &plan));
    field_fill(&ring, 1);
    ASSERT_OK(hem_plan_run(plan));
    field_assert_exchanged(&ring, 1);
    hem_path path = {0};
    ASSERT_OK(hem_path_to(second, (hem_rank(second) + 1) % world_size, &path));
    ck_assert_int_eq(path.lane, world_size > 1 ? HEM_LANE_AM : HEM_LANE_SELF);

    /* The grid, the plan, a receive and two messages that nobody takes are left to finalize. */
    hem_request *request = NULL;
    ASSERT_OK(hem_irecv(second, buffer_new(8), 8, HEM_ANY_SOURCE, 1, &request));
    ASSERT_OK(hem_isend(second, "unread", 6, 0, 2, &request));
    ASSERT_OK(hem_am_send(second, 0, 3, NULL, 0, "unread", 6));
    ASSERT_OK(hem_finalize(second));
    ASSERT_OK(hem_barrier(world));
}

static int fail_to_gather(const void *mine, void *all, size_t bytes, void *arg)
{
    (void)mine, (void)all, (void)bytes, (void)arg;
    return -1;
}

START_TEST(a_failing_allgather_makes_no_world)
{
    hem_options options = {.rank = 1, .size = 2, .allgather = fail_to_gather};
    hem_team *none = NULL;
    if (my_rank != 0)
        return;
    ASSERT_STATUS(hem_init(&options, &none), HEM_ERR_BOOTSTRAP);
    options.rank = 2;
    ASSERT_STATUS(hem_init(&options, &none), HEM_ERR_ARGUMENT);
    options.size = (1 << 20) + 1;
    ASSERT_STATUS(hem_init(&options, &none), HEM_ERR_ARGUMENT);
    ck_assert_ptr_null(none);
}

static int gather_alone(const void *mine, void *all, size_t bytes, void *arg)
{
    (void)arg;
    memcpy(all, mine, bytes);
    return 0;
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

/* A world of one, since with more a timeout this short could strike while they start. */
START_TEST(a_timeout_breaks_its_own_world_only)
{
    int idle_calls = 0;
    const hem_options options = {.size = 1,
                                 .allgather = gather_alone,
                                 .idle = count_call,
                                 .idle_arg = &idle_calls,
                                 .timeout = 0.1};
    hem_team *alone = NULL;
    if (my_rank != 0)
        return;
    ASSERT_OK(hem_init(&options, &alone));
    ASSERT_STATUS(hem_recv(alone, NULL, 0, HEM_ANY_SOURCE, 1, NULL), HEM_ERR_TIMEOUT);
    ck_assert_int_gt(idle_calls, 0);
    ASSERT_STATUS(hem_barrier(alone), HEM_ERR_TIMEOUT);
    ASSERT_STATUS(hem_send(alone, NULL, 0, 0, 1), HEM_ERR_TIMEOUT);
    ASSERT_STATUS(hem_finalize(alone), HEM_ERR_TIMEOUT);
    ASSERT_OK(hem_sendrecv(world, NULL, 0, 0, 1, NULL, 0, 0, 1, NULL));
}

static bool has_looked_long(void *until)
{
    return hem_time() > *(const double *)until;
}

/* A yield is not a voluntary switch, but a sleep is. */
static long count_sleeps(hem_wait_policy policy)
{
    hem_team *alone = NULL;
    struct rusage before, after;
    ASSERT_OK(hem_init(&(hem_options){.size = 1, .allgather = gather_alone, .wait_policy = policy},
                       &alone));
    getrusage(RUSAGE_THREAD, &before);
    for (int i = 0; i < 2; i++)
        ASSERT_OK(hem_progress_until(alone, has_looked_long, &(double){hem_time() + 0.04}));
    getrusage(RUSAGE_THREAD, &after);
    ASSERT_OK(hem_finalize(alone));
    return after.ru_nvcsw - before.ru_nvcsw;
}

START_TEST(the_wait_policy_decides_whether_a_long_wait_sleeps)
{
    if (my_rank != 0 || world_size > 1 || getenv("HEM_PROGRESS_THREAD"))
        return;
    ck_assert_int_eq(count_sleeps(HEM_WAIT_SPIN), 0);
    ck_assert_int_gt(count_sleeps(HEM_WAIT_SLEEP), 0);
}

Suite *worlds_suite(void)
{
    return JOB_SUITE("worlds", a_second_world_has_its_own_ranks_lane_and_traffic,
                     a_failing_allgather_makes_no_world, a_timeout_breaks_its_own_world_only,
                     the_wait_policy_decides_whether_a_long_wait_sleeps);
}

/* Collectives that do not block. tests/coll/algorithms.c also draws them. */
#include "suites.h"

#include <sched.h>

enum { IN_FLIGHT = 40, NOTE = 7 };

/* Lanes are opened by whichever collective first needs them. */
static hem_team *team_without_lanes(void)
{
    hem_team *team = NULL;
    ASSERT_OK(hem_team_dup(world, &team));
    return team;
}

static void end_in_any_way(uint64_t *own, hem_request **requests)
{
    size_t index = 0;
    for (int i = 0; i < IN_FLIGHT / 2; i++) {
        hem_request **const request = &requests[draw(own, IN_FLIGHT)];
        if (i % 3 == 0)
            ASSERT_OK(hem_wait_any(requests, IN_FLIGHT, &index, NULL));
        else if (i % 3 == 1)
            ASSERT_OK(hem_wait(request, NULL));
        for (bool done = i % 3 != 2; !done; sched_yield())
            ASSERT_OK(hem_test(request, &done, NULL));
    }
    ASSERT_OK(hem_wait_all(requests, IN_FLIGHT, NULL));
}

/* Few kinds, so that programs are refitted between a blocking run and a started one. */
static void mix_with_blocking_ones(hem_team *team, uint64_t *shared, uint64_t *own, int kinds)
{
    static const size_t sizes[] = {8, 24, 100, 1000, 5000, 70000};
    trial trials[IN_FLIGHT];
    hem_request *requests[IN_FLIGHT] = {0};
    const int first = draw(shared, HEM_ALLTOALLV);
    for (int i = 0; i < IN_FLIGHT; i++) {
        const hem_collective_kind kind = (first + draw(shared, kinds)) % HEM_ALLTOALLV + 1;
        const recipe drawn =
            recipe_draw(shared, team, kind, sizes[draw(shared, COUNT(sizes))], NULL);
        trials[i] = trial_new(team, drawn, drawn.seed);
        ASSERT_OK(draw(own, 4) ? hem_collective_start(team, &trials[i].call, &requests[i])
                               : hem_collective_run(team, &trials[i].call));
    }
    end_in_any_way(own, requests);
    for (int i = 0; i < IN_FLIGHT; i++)
        trial_end(&trials[i]);
}

START_TEST(many_are_in_flight_beside_blocking_ones)
{
    uint64_t shared = (uint64_t)world_size, own = (uint64_t)my_rank + 100;
    hem_team *const teams[] = {team_without_lanes(),
                               job_reversed_world((hem_options){.progress_thread = true}),
                               job_reversed_world((hem_options){.check = true})};
    for (int round = 0; round < (effort == BRIEF ? 6 : 30); round++)
        mix_with_blocking_ones(teams[round % 3], &shared, &own, round % 2 ? 2 : HEM_ALLTOALLV);
    ASSERT_OK(hem_team_free(teams[0]));
    ASSERT_OK(hem_finalize(teams[1]));
    ASSERT_OK(hem_finalize(teams[2]));
}

static hem_request *start_sum(hem_team *team, int32_t *value)
{
    hem_request *request = NULL;
    const hem_collective sum = {.kind = HEM_ALLREDUCE,
                                .send = value,
                                .recv = value,
                                .count = 1,
                                .type = HEM_I32,
                                .op = HEM_SUM};
    ASSERT_OK(hem_collective_start(team, &sum, &request));
    return request;
}

/* Each rank starts only once the one before it has, and then two teams in its own order. */
START_TEST(a_start_waits_for_nobody)
{
    hem_team *const teams[] = {team_without_lanes(), team_without_lanes()};
    int32_t values[] = {1, 2};
    hem_request *requests[2];
    if (my_rank > 0)
        ASSERT_OK(hem_recv(world, NULL, 0, previous_rank, NOTE, NULL));
    for (int i = 0; i < 2; i++)
        requests[i] = start_sum(teams[(my_rank + i) % 2], &values[(my_rank + i) % 2]);
    if (next_rank > 0)
        ASSERT_OK(hem_send(world, NULL, 0, next_rank, NOTE));
    ASSERT_OK(hem_cancel(requests[0]));
    ASSERT_OK(hem_wait_all(requests, 2, NULL));
    ck_assert(values[0] == world_size && values[1] == 2 * world_size);
    ASSERT_OK(hem_team_free(teams[0]));
    ASSERT_OK(hem_team_free(teams[1]));
}

START_TEST(lists_are_copied_and_set_up_calls_keep_their_turn)
{
    hem_team *const team = team_without_lanes(), *copy = NULL;
    size_t *const counts = buffer_new((size_t)world_size * sizeof *counts);
    int32_t one = 1, *const ranks = buffer_new((size_t)world_size * sizeof *ranks);
    for (int rank = 0; rank < world_size; rank++)
        counts[rank] = 1;
    const hem_collective gather = {.kind = HEM_ALLGATHERV,
                                   .send = &my_rank,
                                   .recv = ranks,
                                   .type = HEM_I32,
                                   .recv_counts = counts};
    hem_request *requests[] = {start_sum(team, &one), NULL};
    ASSERT_OK(hem_collective_start(team, &gather, &requests[1]));
    memset(counts, 0xff, (size_t)world_size * sizeof *counts);
    ASSERT_OK(hem_team_dup(team, &copy));
    ASSERT_STATUS(hem_team_free(team), HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_wait_all(requests, 2, NULL));
    for (int rank = 0; rank < world_size; rank++)
        ck_assert_int_eq(ranks[rank], rank);
    ASSERT_OK(hem_team_free(copy));
    ASSERT_OK(hem_team_free(team));
}

START_TEST(bad_arguments_start_nothing)
{
    hem_request *request = NULL;
    const hem_collective no_buffer = {.kind = HEM_BCAST, .count = 8};
    ASSERT_STATUS(hem_collective_start(world, &no_buffer, &request), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_collective_start(world, NULL, &request), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_collective_start(world, &(hem_collective){.kind = HEM_BARRIER}, NULL),
                  HEM_ERR_ARGUMENT);
    ck_assert_ptr_null(request);
}

/* Once while the lanes open, and once over lanes that are there. */
START_TEST(a_rank_that_stays_away_is_named)
{
    for (int has_lanes = 0; world_size == 2 && has_lanes < 2; has_lanes++) {
        hem_team *const team = job_reversed_world((hem_options){.quiet = true, .timeout = 0.5});
        ASSERT_OK(has_lanes ? hem_barrier(team) : HEM_OK);
        if (hem_rank(team) == 0) {
            hem_request *request = start_sum(team, &(int32_t){0});
            ASSERT_STATUS(hem_wait(&request, NULL), HEM_ERR_TIMEOUT);
            ASSERT_ERROR_SAYS("for rank 1 to ");
            ASSERT_ERROR_SAYS("in a started hem_allreduce");
        }
        ASSERT_OK(hem_barrier(world));
        ck_assert_int_ne(hem_finalize(team), HEM_OK);
    }
}

Suite *started_suite(void)
{
    return JOB_SUITE("started", many_are_in_flight_beside_blocking_ones, a_start_waits_for_nobody,
                     lists_are_copied_and_set_up_calls_keep_their_turn, bad_arguments_start_nothing,
                     a_rank_that_stays_away_is_named);
}

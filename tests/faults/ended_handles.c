/* Handles that have ended with their team or world, and what is left in a team that is freed. */
#include "faults/suites.h"

#include <stdlib.h>
#include <sys/resource.h>

typedef struct {
    hem_team *team;
    test_field square;
    hem_plan *plan;
    void *memory;
    hem_op op;
} belongings;

static void keep_left(void *out, const void *left, const void *right, size_t count, void *arg)
{
    (void)right, (void)arg;
    memmove(out, left, count);
}

static belongings acquire(hem_team *parent)
{
    belongings all = {0};
    ASSERT_OK(hem_team_dup(parent, &all.team));
    all.square = field_square(all.team, 8);
    ASSERT_OK(hem_halo_plan(all.team, &all.square.field, 1, &all.plan));
    ASSERT_OK(hem_alloc(all.team, 8, HEM_HOST, &all.memory));
    ASSERT_OK(hem_op_create(all.team, keep_left, NULL, 1, false, &all.op));
    return all;
}

static void free_in_vain(belongings *all)
{
    ASSERT_STATUS(hem_plan_wait(all->plan), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("has ended");
    ASSERT_STATUS(hem_barrier(all->team), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_abort(all->team, NULL), HEM_ERR_ARGUMENT);
    ck_assert_int_eq(hem_size(all->team), -1);
    hem_interrupt(all->team);
    ASSERT_OK(hem_plan_free(all->plan));
    ASSERT_OK(hem_grid_free((hem_grid *)all->square.field.grid));
    ASSERT_OK(hem_free(all->team, all->memory));
    ASSERT_OK(hem_op_free(all->team, all->op));
    ASSERT_OK(hem_team_free(all->team));
}

/* The new ones would lie where the old ones did, if addresses were used again. */
static void assert_newer_are_spared(belongings *old)
{
    belongings newer[40];
    for (size_t i = 0; i < COUNT(newer); i++) {
        newer[i].square = field_square(world, 8);
        ASSERT_OK(hem_halo_plan(world, &newer[i].square.field, 1, &newer[i].plan));
    }
    free_in_vain(old);
    for (size_t i = 0; i < COUNT(newer); i++) {
        field_fill(&newer[i].square, (int)i);
        ASSERT_OK(hem_plan_run(newer[i].plan));
        field_assert_exchanged(&newer[i].square, (int)i);
        ASSERT_OK(hem_plan_free(newer[i].plan));
        ASSERT_OK(hem_grid_free((hem_grid *)newer[i].square.field.grid));
    }
}

START_TEST(after_their_team)
{
    belongings all = acquire(world);
    ASSERT_OK(hem_team_free(all.team));
    assert_newer_are_spared(&all);
}

START_TEST(after_their_world)
{
    hem_team *const ended = new_world((hem_options){0});
    belongings all = acquire(ended);
    hem_request *requests[3];
    for (size_t i = 0; i < COUNT(requests); i++)
        ASSERT_OK(hem_irecv(all.team, NULL, 0, next_rank, 0, &requests[i]));
    ASSERT_OK(hem_finalize(ended));
    assert_newer_are_spared(&all);
    bool done = false;
    size_t index = 0;
    ASSERT_OK(hem_cancel(requests[0]));
    ASSERT_STATUS(hem_wait(&requests[0], NULL), HEM_ERR_CANCELED);
    ASSERT_STATUS(hem_test(&requests[1], &done, NULL), HEM_ERR_CANCELED);
    ASSERT_STATUS(hem_wait_any(requests, COUNT(requests), &index, NULL), HEM_ERR_CANCELED);
    ck_assert(done && index == 2 && !requests[0] && !requests[1] && !requests[2]);
    ASSERT_OK(hem_finalize(ended));
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Their addresses alone come to 40 MB. */
START_TEST(those_never_freed_take_no_memory)
{
    hem_team *alone = NULL, *part = NULL;
    ASSERT_OK(hem_team_split(world, my_rank, 0, &alone));
    const long before = peak_kib();
    for (int i = 0; my_rank == 0 && i < 30000; i++) {
        ASSERT_OK(hem_team_dup(alone, &part));
        ASSERT_OK(hem_grid_create(part, &(hem_grid_options){.ndims = 1, .cells = {1}},
                                  &(hem_grid *){NULL}));
        ASSERT_OK(hem_message_plan(part, NULL, 0, &(hem_plan *){NULL}));
        ASSERT_OK(hem_team_free(part));
    }
    if (!getenv("ASAN_OPTIONS"))
        ck_assert_int_lt(peak_kib() - before, 4000);
    ASSERT_OK(hem_team_free(alone));
}

static void post_both(const hem_am *message, void *requests)
{
    static char data[RENDEZVOUS_BYTES];
    ASSERT_OK(hem_irecv(message->team, NULL, 0, message->source, 0, requests));
    ASSERT_OK(hem_isend(message->team, data, sizeof data, message->source, 0,
                        (hem_request **)requests + 1));
}

/* Rank 0 has told the others that it has no request by the time that its handler makes two. */
START_TEST(requests_that_a_handler_leaves_go_with_the_team)
{
    hem_team *team = NULL;
    hem_request *requests[2] = {NULL};
    ASSERT_OK(hem_team_dup(world, &team));
    ASSERT_OK(hem_am_register(team, 0, post_both, requests));
    meet("registered", HEM_NO_RANK);
    if (my_rank == 1) {
        dawdle(300);
        ASSERT_OK(hem_am_send(team, 0, 0, NULL, 0, NULL, 0));
    }
    ASSERT_OK(hem_team_free(team));
    ck_assert((requests[0] && requests[1]) == (my_rank == 0));
    ASSERT_STATUS(hem_wait_all(requests, 2, NULL), my_rank == 0 ? HEM_ERR_CANCELED : HEM_OK);
}

Suite *ended_handles_suite(void)
{
    return JOB_SUITE("ended handles", after_their_team, after_their_world,
                     those_never_freed_take_no_memory,
                     requests_that_a_handler_leaves_go_with_the_team);
}

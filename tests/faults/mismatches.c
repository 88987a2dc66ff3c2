/* Rank 2 makes another collective call than ranks 0 and 1. Buffers are guarded, and just as long as
   a rank's own call needs. */
#include "faults/suites.h"

enum { ODD = 2 };

typedef struct {
    hem_collective usual, odd;
    const char *usual_text, *odd_text; /* how a call is told where the messages meet */
    const char *difference;            /* what HEM_CHECK names */
} dispute;

#define SUM(n, t)                                                                                  \
    {                                                                                              \
        .kind = HEM_ALLREDUCE, .count = (n), .type = (t), .op = HEM_SUM                            \
    }
#define BCAST(bytes)                                                                               \
    {                                                                                              \
        .kind = HEM_BCAST, .count = (bytes)                                                        \
    }

static const dispute disputes[] = {
    {SUM(1, HEM_I64), {.kind = HEM_BARRIER}, "hem_allreduce", "hem_barrier", "kind is"},
    {SUM(1, HEM_I64), SUM(2, HEM_I64), "of 1 ", "of 2 ", "count is"},
    {SUM(3, HEM_I64), SUM(900, HEM_I64), "of 3 ", "of 900 ", "count is"},
    {SUM(100000, HEM_I64), SUM(99999, HEM_I64), "of 100000 ", "of 99999 ", "count is"},
    {SUM(5, HEM_I64), SUM(5, HEM_F64), "HEM_I64", "HEM_F64", "type is"},
    {SUM(5, HEM_I64),
     {.kind = HEM_ALLREDUCE, .count = 5, .type = HEM_I64, .op = HEM_MAX},
     "HEM_SUM",
     "HEM_MAX",
     "op is"},
    {BCAST(800000), BCAST(80), "of 800000 bytes", "of 80 bytes", "size in bytes is"},
    {BCAST(80), BCAST(800000), "of 80 bytes", "of 800000 bytes", "size in bytes is"},
};

static hem_status run(hem_team *team, hem_collective call)
{
    const size_t bytes = call.count * (call.type ? sizeof(int64_t) : 1);
    call.recv = buffer_new(bytes);
    call.send = buffer_new(bytes);
    return hem_collective_run(team, &call);
}

static void open_lanes(hem_team *team)
{
    ASSERT_OK(hem_alltoall(team, buffer_new(4), buffer_new(4), 1));
    ASSERT_OK(hem_barrier(world));
}

/* A rank that only sends may finish, and hears of it in its next wait. */
static void assert_breaks(hem_team *team, hem_status status, const char *one, const char *other)
{
    ASSERT_STATUS(status == HEM_OK ? hem_recv(team, NULL, 0, HEM_ANY_SOURCE, 0, NULL) : status,
                  HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("rank 2");
    ck_assert(strstr(hem_last_error(), "rank 0") || strstr(hem_last_error(), "rank 1"));
    ASSERT_ERROR_SAYS(one);
    ASSERT_ERROR_SAYS(other);
    finalize_broken(team, HEM_ERR_MISMATCH);
}

static void quarrel(bool lanes_open)
{
    for (const dispute *d = disputes; d < disputes + COUNT(disputes); d++) {
        /* Left to itself, each size of broadcast would take a route of its own. */
        hem_team *const team = new_world((hem_options){
            .algorithm = d->usual.kind == HEM_BCAST ? HEM_ALGORITHM_RING : HEM_ALGORITHM_AUTO});
        if (lanes_open)
            open_lanes(team);
        const hem_status status = run(team, my_rank == ODD ? d->odd : d->usual);
        ck_assert(status != HEM_OK || my_rank != ODD);
        assert_breaks(team, status, d->usual_text, d->odd_text);
    }
}

START_TEST(in_the_first_call)
{
    quarrel(false);
}

START_TEST(with_the_lanes_open)
{
    quarrel(true);
}

/* The root's second broadcast is like the one that rank 2 waits for. */
START_TEST(a_later_call_does_not_hide_it)
{
    hem_team *const team = new_world((hem_options){.algorithm = HEM_ALGORITHM_RING});
    open_lanes(team);
    hem_status status = my_rank == ODD ? HEM_OK : hem_bcast(team, buffer_new(8), 8, 0);
    if (status == HEM_OK)
        status = hem_bcast(team, buffer_new(4), 4, 0);
    ck_assert(status != HEM_OK || my_rank != ODD);
    assert_breaks(team, status, "of 8 bytes", "of 4 bytes");
}

/* It takes a ring of four for a rank to have the same partners with either root. */
START_TEST(about_the_root)
{
    for (int lanes_open = 0; lanes_open < 2; lanes_open++) {
        hem_team *const team = new_world((hem_options){.algorithm = HEM_ALGORITHM_RING});
        if (lanes_open)
            open_lanes(team);
        assert_breaks(team, hem_bcast(team, buffer_new(64), 64, my_rank == ODD), "root 0",
                      "root 1");
    }
}

START_TEST(about_a_set_up_call)
{
    hem_team *const team = new_world((hem_options){0}), *copy = NULL;
    hem_plan *plan = NULL;
    assert_breaks(
        team, my_rank == ODD ? hem_team_dup(team, &copy) : hem_message_plan(team, NULL, 0, &plan),
        "hem_message_plan", "the making of a team");
}

static void assert_whole(hem_team *team)
{
    int sum = my_rank;
    ASSERT_OK(hem_allreduce(team, &sum, &sum, 1, HEM_I32, HEM_SUM));
    ck_assert_int_eq(sum, 0 + 1 + 2);
    /* A fault that came sooner could strike a slower rank in that call. */
    ASSERT_OK(hem_barrier(world));
}

START_TEST(checking_finds_them_all_and_breaks_nothing)
{
    hem_team *const team = new_world((hem_options){.check = true});
    for (const dispute *d = disputes; d < disputes + COUNT(disputes); d++) {
        ASSERT_STATUS(run(team, my_rank == ODD ? d->odd : d->usual), HEM_ERR_MISMATCH);
        ASSERT_ERROR_SAYS(d->difference);
        ASSERT_ERROR_SAYS("on rank 2");
        assert_whole(team);
    }
    /* Here no message would meet a receive: all send, and then all wait. */
    const int roots[] = {my_rank, next_rank};
    for (size_t i = 0; i < COUNT(roots); i++) {
        void *const data = buffer_with(8, my_rank);
        ASSERT_STATUS(hem_bcast(team, data, 8, roots[i]), HEM_ERR_MISMATCH);
        ASSERT_ERROR_SAYS("root is");
        ASSERT_PATTERN(data, 8, my_rank);
    }
    assert_whole(team);
    assert_breaks(team,
                  my_rank == ODD ? hem_team_dup(team, &(hem_team *){NULL}) : hem_barrier(team),
                  "a collective", "the making of a team");
}

#define ASSERT_FAILS_ON_ALL(call)                                                                  \
    do {                                                                                           \
        ASSERT_STATUS(call, HEM_ERR_ARGUMENT);                                                     \
        ASSERT_ERROR_SAYS(odd ? "" : "it failed on rank 2");                                       \
        assert_whole(team);                                                                        \
    } while (0)

START_TEST(checking_makes_a_wrong_argument_fail_on_all)
{
    hem_team *const team = new_world((hem_options){.check = true});
    const bool odd = my_rank == ODD;
    double values[3] = {0}, result = 0;
    const size_t sizes[] = {8, 8, 8};
    hem_accumulator *accumulator = NULL;
    ASSERT_OK(hem_accumulator_create(&accumulator));
    ASSERT_FAILS_ON_ALL(hem_bcast(team, values, 8, odd ? 3 : 0));
    ASSERT_FAILS_ON_ALL(hem_allreduce(team, values, odd ? NULL : &result, 1, HEM_F64, HEM_SUM));
    ASSERT_FAILS_ON_ALL(hem_allreduce(team, values, &result, 1, HEM_F64, odd ? 0 : HEM_SUM));
    ASSERT_FAILS_ON_ALL(hem_allgatherv(team, &result, values, odd ? NULL : sizes, NULL));
    ASSERT_FAILS_ON_ALL(
        hem_collective_run(team, odd ? NULL : &(hem_collective){.kind = HEM_BARRIER}));
    ASSERT_FAILS_ON_ALL(hem_sum_exact(team, odd ? NULL : values, 3, &result));
    ASSERT_FAILS_ON_ALL(hem_dot_exact(team, values, values, 3, odd ? NULL : &result));
    ASSERT_FAILS_ON_ALL(hem_accumulator_total(team, odd ? NULL : accumulator, &result));
    hem_accumulator_free(accumulator);
    ASSERT_OK(hem_finalize(team));
}

/* Rank 1 sends the root nothing, since it waits for the root itself. Shared lanes are read in turn.
 */
START_TEST(a_silent_peer_hides_no_other)
{
    hem_team *const team = new_world((hem_options){.lane = HEM_LANE_TAG, .timeout = 20});
    open_lanes(team);
    ASSERT_OK(hem_barrier(team));
    assert_breaks(team,
                  my_rank == 0 ? hem_gather(team, buffer_new(1), buffer_new(3), 1, 0)
                               : hem_barrier(team),
                  "hem_gather", "hem_barrier");
}

Suite *roots_suite(void)
{
    return JOB_SUITE("roots", about_the_root);
}

Suite *mismatches_suite(void)
{
    return JOB_SUITE("mismatches", in_the_first_call, with_the_lanes_open,
                     a_later_call_does_not_hide_it, a_silent_peer_hides_no_other,
                     about_a_set_up_call, checking_finds_them_all_and_breaks_nothing,
                     checking_makes_a_wrong_argument_fail_on_all);
}

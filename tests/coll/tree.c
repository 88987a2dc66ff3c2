/* What the table picks on a node of more than 8 ranks. HWLOC_SYNTHETIC describes two packages, each
   of two caches of three cores, and there are 12 ranks. */
#include "nodes.h"
#include "suites.h"

enum { RANKS = 12, IN_CACHE = 3 };

static void try_short_calls(hem_team *team)
{
    uint64_t state = 1;
    for (hem_collective_kind kind = HEM_BARRIER; kind <= HEM_ALLREDUCE; kind++) {
        const recipe r = recipe_draw(&state, team, kind, 48, NULL);
        /* The others fall asleep. */
        if (hem_rank(team) == (int)kind)
            dawdle(20);
        ck_assert_int_eq(trial_run(team, r, BY_NAME), HEM_ALGORITHM_TREE);
        trial_run(team, r, BY_PLAN);
    }
}

START_TEST(ranks_know_who_shares_their_cache)
{
    ck_assert_int_eq(world_size, RANKS);
    for (int rank = 0; rank < RANKS; rank++)
        ck_assert_int_eq(nodes_same_cache(world, my_rank, rank),
                         my_rank / IN_CACHE == rank / IN_CACHE);
}

START_TEST(short_calls_take_the_tree)
{
    try_short_calls(world);
}

START_TEST(so_does_a_shuffled_part_of_the_node)
{
    const bool joins = my_rank != 0 && my_rank != 7;
    hem_team *team = NULL;
    ASSERT_OK(hem_team_split(world, joins, my_rank * 5 % RANKS, &team));
    if (joins)
        try_short_calls(team);
    ASSERT_OK(hem_team_free(team));
}

START_TEST(a_leaf_that_differs_is_a_mismatch_on_all_ranks)
{
    hem_team *const other = job_reversed_world((hem_options){0});
    double value = 0;
    ASSERT_STATUS(
        hem_allreduce(other, &value, &value, 1, HEM_F64, hem_rank(other) == 5 ? HEM_MAX : HEM_SUM),
        HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("by HEM_MAX");
    ASSERT_STATUS(hem_finalize(other), HEM_ERR_MISMATCH);
}

Suite *tree_suite(void)
{
    return JOB_SUITE("tree", ranks_know_who_shares_their_cache, short_calls_take_the_tree,
                     so_does_a_shuffled_part_of_the_node,
                     a_leaf_that_differs_is_a_mismatch_on_all_ranks);
}

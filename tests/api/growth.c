/* Costs that must not grow with the ranks or the plans. They are counted inside the library. */
#include "coll/cache.h"
#include "lane/shared.h"
#include "plan/plan.h"
#include "support/buffer.h"
#include "support/job.h"

/* A block that is retired and free comes back from a take only if that has swept all the others. */
START_TEST(blocks_that_a_peer_keeps_are_seldom_looked_at)
{
    enum { KEPT = 400, BYTES = 512 };
    static const atomic_bool left = true;
    static atomic_bool kept;
    hem_arena arena = {0};
    hem_block *blocks[KEPT];
    for (int i = 0; i < KEPT; i++)
        ck_assert((blocks[i] = hem_arena_take(&arena, world->net, BYTES)));
    for (int i = 0; i < KEPT; i++)
        hem_arena_return(&arena, blocks[i], &kept);
    hem_block *marker = hem_arena_take(&arena, world->net, BYTES);
    hem_arena_return(&arena, marker, &left);
    int sweeps = 0;
    for (int i = 0; i < KEPT; i++) {
        while ((blocks[i] = hem_arena_take(&arena, world->net, BYTES)) == marker) {
            hem_arena_return(&arena, marker, &left);
            ck_assert_int_le(++sweeps, 5);
        }
    }
    ck_assert_int_ge(sweeps, 2);
    for (int i = 0; i < KEPT; i++)
        hem_arena_return(&arena, blocks[i], NULL);
    hem_arena_release(&arena);
}

/* Each team stands for one more peer. */
START_TEST(the_standing_lanes_of_256_ranks_have_equal_chunks)
{
    enum { LANES = 255, BYTES = 200001 };
    hem_team *teams[LANES];
    const size_t before = world->lanes->arena.total;
    for (int i = 0; i < LANES; i++) {
        ASSERT_OK(hem_team_dup(world, &teams[i]));
        ASSERT_OK(hem_barrier(teams[i]));
        const hem_lane_end *const lane = teams[i]->collectives->lanes.at[0].end;
        ck_assert_ptr_eq(lane->ops, &hem_shared_ops);
        ck_assert_uint_eq(lane->chunk_bytes, 32 << 10);
    }
    ck_assert_uint_le(world->lanes->arena.total - before, 64 << 20);
    for (int root = 0; root < 2; root++) {
        void *const data = buffer_with(BYTES, my_rank);
        ASSERT_OK(hem_bcast(teams[LANES - 1], data, BYTES, root));
        ASSERT_PATTERN(data, BYTES, root);
    }
    for (int i = 0; i < LANES; i++)
        ASSERT_OK(hem_team_free(teams[i]));
}

int main(void)
{
    Suite *const suites[] = {JOB_SUITE("pair", the_standing_lanes_of_256_ranks_have_equal_chunks,
                                       blocks_that_a_peer_keeps_are_seldom_looked_at)};
    return job_run(suites, COUNT(suites));
}

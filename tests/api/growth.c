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

int main(void)
{
    Suite *const suites[] = {JOB_SUITE("pair", blocks_that_a_peer_keeps_are_seldom_looked_at)};
    return job_run(suites, COUNT(suites));
}

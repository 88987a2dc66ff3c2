/* Costs that must not grow with the ranks or the plans. They are counted inside the library. */
#include "coll/cache.h"
#include "lane/shared.h"
#include "plan/plan.h"
#include "support/buffer.h"
#include "support/job.h"

#include <malloc.h>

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

enum { FOUR = 4 };

START_TEST(an_alltoallv_has_lanes_only_where_it_has_data)
{
    size_t sizes[FOUR] = {0};
    sizes[my_rank ^ 1] = EAGER_BYTES;
    hem_team *team;
    ASSERT_OK(hem_team_dup(world, &team));
    void *const in = buffer_new(EAGER_BYTES);
    ASSERT_OK(hem_alltoallv(team, buffer_with(EAGER_BYTES, my_rank), sizes, NULL, in, sizes, NULL));
    ASSERT_PATTERN(in, EAGER_BYTES, my_rank ^ 1);
    ck_assert_uint_eq(team->collectives->lanes.count, 1);
    ASSERT_OK(hem_team_free(team));
}

/* Rank 1 takes the pair to be empty, and so its second call meets rank 0's first. */
START_TEST(a_pair_that_one_rank_takes_to_be_empty_is_a_mismatch)
{
    hem_team *const team = job_reversed_world((hem_options){0});
    const int rank = hem_rank(team);
    size_t none[FOUR] = {0}, sizes[FOUR] = {0};
    sizes[rank ^ 1] = rank < 2 ? 8 : 0;
    hem_collective call = {.kind = HEM_ALLTOALLV, .send = buffer_new(8), .recv = buffer_new(8)};
    call.send_counts = call.recv_counts = rank == 1 ? none : sizes;
    ASSERT_STATUS(hem_collective_plan(team, &call, &(hem_plan *){NULL}), HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS(rank == 1 ? "rank 0 sends 8 bytes" : "rank 1 sends 0 bytes");
    ASSERT_OK(hem_barrier(world));
    if (rank == 1)
        ASSERT_OK(hem_collective_run(team, &call));
    call.send_counts = call.recv_counts = sizes;
    ASSERT_STATUS(rank < 2 ? hem_collective_run(team, &call) : hem_recv(team, NULL, 0, 0, 0, NULL),
                  HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("(call 2)");
    ASSERT_STATUS(hem_finalize(team), HEM_ERR_MISMATCH);
}

/* Rank 1 refuses shared lanes, as if it were on another node. */
START_TEST(peers_on_and_off_the_node_take_the_straight_path)
{
    hem_team *const team = job_reversed_world(
        (hem_options){.lane = my_rank == FOUR - 2 ? HEM_LANE_TAG : HEM_LANE_AUTO});
    const int rank = hem_rank(team);
    int out[FOUR], in[FOUR];
    hem_plan *plan;
    const hem_collective call = {
        .kind = HEM_ALLTOALL, .send = out, .recv = in, .count = sizeof(int)};
    ASSERT_OK(hem_collective_plan(team, &call, &plan));
    ck_assert(plan->program.straight);
    int straight_sends = 0;
    HEM_EACH (instruction, plan->program.instructions)
        straight_sends += instruction->kind == HEM_STEP_SEND;
    ck_assert_int_eq(straight_sends, rank == 1 ? 0 : 2);
    for (int run = 0; run < 6; run++) {
        for (int peer = 0; peer < FOUR; peer++)
            out[peer] = 100 * run + 10 * rank + peer;
        ASSERT_OK(run % 3 ? hem_plan_run(plan) : hem_plan_start(plan));
        ASSERT_OK(run % 3 ? HEM_OK : hem_plan_wait(plan));
        for (int peer = 0; peer < FOUR; peer++)
            ck_assert_int_eq(in[peer], 100 * run + 10 * peer + rank);
    }
    ASSERT_OK(hem_finalize(team));
}

static size_t bytes_of(const hem_plan *plan)
{
    enum { OVERHEAD = 16 }; /* of a handle, and at most of malloc */
    const hem_program *const program = &plan->program;
    const hem_shared_end *const lane = (const void *)plan->lanes.at[0].end;
    void *const parts[] = {plan->lanes.at,
                           plan->buffers.at,
                           plan->fields.at,
                           program->states.at,
                           program->instructions.at,
                           program->schedule.steps.at,
                           program->schedule.exchanges.at,
                           program->schedule.rounds.at,
                           (void *)lane,
                           lane->block};
    size_t bytes = OVERHEAD + sizeof *plan + ((size_t)1 << lane->block->order);
    for (size_t i = 0; i < COUNT(parts); i++)
        bytes += parts[i] ? OVERHEAD + malloc_usable_size(parts[i]) : 0;
    return bytes;
}

START_TEST(one_more_plan_of_eight_bytes_is_small)
{
    enum { PLANS = 130, RUNS = 20 };
    hem_plan *plans[PLANS];
    int64_t out, in;
    const hem_transfer both[] = {{.peer = next_rank, .data = &out, .bytes = 8},
                                 {.peer = next_rank, .data = &in, .bytes = 8, .receive = true}};
    for (int i = 0; i < PLANS - 1; i++)
        ASSERT_OK(hem_message_plan(world, both, 2, &plans[i]));
    ASSERT_OK(hem_message_plan(world, &both[my_rank], 1, &plans[PLANS - 1]));
    ck_assert_uint_le(bytes_of(plans[PLANS - 1]), 2000);
    ck_assert_uint_le(bytes_of(plans[PLANS - 2]), 2000);
    for (out = 0; out < RUNS; out++) {
        ASSERT_OK(out % 3 ? hem_plan_run(plans[PLANS - 2]) : hem_plan_start(plans[PLANS - 2]));
        ASSERT_OK(out % 3 ? HEM_OK : hem_plan_wait(plans[PLANS - 2]));
        ck_assert_int_eq(in, out);
    }
    for (out = 0; out < RUNS; out++) {
        ASSERT_OK(hem_plan_run(plans[PLANS - 1]));
        ck_assert(my_rank == 0 || in == out);
    }
    for (int i = 0; i < PLANS; i++)
        ASSERT_OK(hem_plan_free(plans[i]));
}

int main(void)
{
    Suite *const suites[] = {JOB_SUITE("pair", one_more_plan_of_eight_bytes_is_small,
                                       the_standing_lanes_of_256_ranks_have_equal_chunks,
                                       blocks_that_a_peer_keeps_are_seldom_looked_at),
                             JOB_SUITE("four", peers_on_and_off_the_node_take_the_straight_path,
                                       an_alltoallv_has_lanes_only_where_it_has_data,
                                       a_pair_that_one_rank_takes_to_be_empty_is_a_mismatch)};
    return job_run(suites, COUNT(suites));
}

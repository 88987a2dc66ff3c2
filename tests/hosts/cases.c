/* Jobs on test hosts. TEST_HOSTS lists each rank's host, and is the oracle. */
#include <stdio.h>
#include <stdlib.h>

#include "support/buffer.h"
#include "support/field.h"
#include "support/job.h"

static long host_of(int rank)
{
    const char *list = getenv("TEST_HOSTS");
    ck_assert_msg(list, "start this by tests/hosts/run");
    for (; rank > 0; rank--)
        list += strcspn(list, ",") + 1;
    return strtol(list, NULL, 10);
}

static void assert_paths_follow_hosts(void)
{
    for (int peer = 0; peer < world_size; peer++) {
        const bool near = host_of(peer) == host_of(my_rank);
        hem_path path = {.struct_size = sizeof path};
        if (peer == my_rank)
            continue;
        ASSERT_OK(hem_path_to(world, peer, &path));
        ck_assert_int_eq(path.lane, near ? HEM_LANE_SHARED : HEM_LANE_TAG);
        ck_assert_str_eq(path.device, near ? "memory" : "eth0");
        ck_assert_str_eq(path.long_device, path.device);
    }
}

START_TEST(one_plan_mixes_lanes)
{
    enum { MOST_RANKS = 8, BYTES = 300000 };
    hem_transfer transfers[MOST_RANKS][2] = {0};
    ck_assert_int_le(world_size, MOST_RANKS);
    assert_paths_follow_hosts();
    for (int peer = 0; peer < world_size; peer++) {
        transfers[peer][0] = (hem_transfer){
            .peer = peer, .data = buffer_with(BYTES, my_rank * MOST_RANKS + peer), .bytes = BYTES};
        transfers[peer][1] = (hem_transfer){
            .peer = peer, .receive = true, .data = buffer_new(BYTES), .bytes = BYTES};
    }
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(world, transfers[0], 2 * (size_t)world_size, &plan));
    ASSERT_OK(hem_plan_run(plan));
    for (int peer = 0; peer < world_size; peer++)
        ASSERT_PATTERN(transfers[peer][1].data, BYTES, peer * MOST_RANKS + my_rank);
    assert_paths_follow_hosts();
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(halos_cross_hosts)
{
    const test_field square = field_square(world, 60);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    for (int seed = 1; seed <= 3; seed++) {
        field_fill(&square, seed);
        ASSERT_OK(hem_plan_run(plan));
        field_assert_exchanged(&square, seed);
    }
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(a_node_is_a_host)
{
    hem_team *node = NULL;
    int members = 0;
    ASSERT_OK(hem_team_node(world, &node));
    for (int rank = 0; rank < world_size; rank++)
        if (host_of(rank) == host_of(my_rank))
            ck_assert_int_eq(hem_rank_in_world(node, members++), rank);
    ck_assert_int_eq(hem_size(node), members);
    ck_assert_int_eq(hem_node_size(world), members);
    ck_assert_int_eq(hem_node_rank(world), hem_rank(node));
    ASSERT_OK(hem_team_free(node));
}

/* tests/coll/suites checks what they compute. */
START_TEST(short_collectives_take_two_stages)
{
    const hem_collective_kind kinds[] = {HEM_BARRIER, HEM_BCAST, HEM_REDUCE, HEM_ALLREDUCE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const hem_collective one = {.kind = kinds[i], .count = 1, .type = HEM_I32, .op = HEM_SUM};
        hem_algorithm algorithm = HEM_ALGORITHM_AUTO;
        ASSERT_OK(hem_collective_algorithm(world, &one, &algorithm));
        ck_assert_int_eq(algorithm, HEM_ALGORITHM_TWO_STAGE);
    }
}

/* TEST_CUT returns once the link is cut. */
START_TEST(a_timeout_names_the_peer_beyond_a_cut)
{
    char name[32];
    snprintf(name, sizeof name, "for rank %d to send", next_rank);
    const char *const cut = getenv("TEST_CUT");
    ck_assert(cut && system(cut) == 0);
    ASSERT_STATUS(hem_sendrecv(world, NULL, 0, next_rank, 0, NULL, 0, next_rank, 0, NULL),
                  HEM_ERR_TIMEOUT);
    ASSERT_ERROR_SAYS(name);
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_TIMEOUT);
    world = NULL;
}

START_TEST(a_peer_beyond_a_cut_does_not_answer)
{
    char name[32];
    snprintf(name, sizeof name, "rank %d does not answer", next_rank);
    const char *const cut = getenv("TEST_CUT");
    ck_assert(cut && system(cut) == 0);
    ASSERT_STATUS(hem_recv(world, NULL, 0, next_rank, 0, NULL), HEM_ERR_PEER);
    ASSERT_ERROR_SAYS(name);
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_PEER);
    world = NULL;
}

/* Start-up has not looked at every pair of a big job. Here only rank 0 has a requirement, and
   only rank 11 falls short of it. */
START_TEST(a_later_link_must_meet_the_requirement)
{
    /* A token tells rank 0 that all have left the test's barrier. */
    hem_request *token = NULL;
    if (next_rank != 0)
        ASSERT_OK(hem_recv(world, NULL, 0, next_rank, 1, NULL));
    if (my_rank != 0)
        ASSERT_OK(hem_isend(world, NULL, 0, previous_rank, 1, &token));
    if (my_rank == 0)
        ASSERT_STATUS(hem_send(world, NULL, 0, 11, 0), HEM_ERR_UNSUPPORTED);
    else
        ASSERT_STATUS(hem_recv(world, NULL, 0, 0, 0, NULL), HEM_ERR_UNSUPPORTED);
    ASSERT_ERROR_SAYS("rank 0 would reach rank 11");
    ASSERT_STATUS(hem_finalize(world), HEM_ERR_UNSUPPORTED);
    world = NULL;
}

int main(void)
{
    Suite *const suites[] = {JOB_SUITE("mixed", one_plan_mixes_lanes, halos_cross_hosts,
                                       a_node_is_a_host, short_collectives_take_two_stages),
                             JOB_SUITE("cut", a_timeout_names_the_peer_beyond_a_cut,
                                       a_peer_beyond_a_cut_does_not_answer),
                             JOB_SUITE("later", a_later_link_must_meet_the_requirement)};
    return job_run(suites, COUNT(suites));
}

/* Proves that the other suites run on the lane and the transport that the script meant. */
#include "suites.h"

/* This is the job's first test, so most peers have had no plan or collective yet. */
START_TEST(every_peer_has_the_intended_lane)
{
    for (int peer = 0; peer < world_size; peer++)
        assert_path_to(peer);
}

START_TEST(plans_take_the_intended_lane)
{
    for (int distance = 0; distance < world_size; distance++) {
        const int dest = (my_rank + distance) % world_size;
        const int source = (my_rank + world_size - distance) % world_size;
        const hem_transfer transfers[] = {
            {.peer = dest, .data = buffer_with(8, my_rank), .bytes = 8},
            {.peer = source, .receive = true, .data = buffer_new(8), .bytes = 8}};
        hem_plan *plan = NULL;
        ASSERT_OK(hem_message_plan(world, transfers, 2, &plan));
        ASSERT_OK(hem_plan_run(plan));
        ASSERT_PATTERN(transfers[1].data, 8, source);
        assert_path_to(dest);
        assert_path_to(source);
        ASSERT_OK(hem_plan_free(plan));
    }
}

Suite *paths_suite(void)
{
    return JOB_SUITE("paths", every_peer_has_the_intended_lane, plans_take_the_intended_lane);
}

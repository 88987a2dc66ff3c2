/* Proves that the other suites run on the lane and the transport that the script meant. */
#include "suites.h"

START_TEST(collectives_take_the_intended_lane)
{
    int partners = 0;
    ASSERT_OK(hem_barrier(world));
    for (int peer = 0; peer < world_size; peer++) {
        hem_path path = {.struct_size = sizeof path};
        ASSERT_OK(hem_path_to(world, peer, &path));
        if (peer != my_rank && path.lane != HEM_LANE_AUTO) {
            assert_path_to(peer);
            partners++;
        }
    }
    ck_assert(partners > 0 || world_size == 1);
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
    return JOB_SUITE("paths", collectives_take_the_intended_lane, plans_take_the_intended_lane);
}

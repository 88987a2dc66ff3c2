/* The GPU suite, on any number of ranks. TEST_ROUTE names the route that plans must take. With the
   argument `death`, rank 1 is killed instead. */
#include "suites.h"

#include <stdlib.h>

void *gpu_with(size_t bytes, int seed)
{
    device_install(world);
    void *const data = device_new(bytes);
    pattern_fill(device_view(data), bytes, seed);
    return data;
}

void *memory_with(mix who, size_t bytes, int seed)
{
    const bool on_host = who == (my_rank % 2 ? EVEN_ON_GPU : ODD_ON_GPU);
    return on_host ? buffer_with(bytes, seed) : gpu_with(bytes, seed);
}

hem_plan *ring_plan(hem_team *team, void *send, void *recv, size_t bytes, hem_memory memory)
{
    const int rank = hem_rank(team), size = hem_size(team);
    const hem_transfer ring[] = {
        {sizeof *ring, (rank + 1) % size, false, send, bytes, memory},
        {sizeof *ring, (rank + size - 1) % size, true, recv, bytes, memory}};
    hem_plan *plan = NULL;
    ASSERT_OK(hem_message_plan(team, ring, COUNT(ring), &plan));
    return plan;
}

void assert_route(hem_team *team, int peer, const char *name)
{
    hem_path path = {.struct_size = sizeof path};
    ck_assert_msg(name, "set TEST_ROUTE to ipc, ucx or staged");
    ASSERT_OK(hem_path_to(team, peer, &path));
    ck_assert_str_eq(hem_gpu_route_name(path.gpu_route), peer == hem_rank(team) ? "unused" : name);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "death") == 0)
        return job_run((Suite *[]){death_suite()}, 1);
    Suite *const suites[] = {messages_suite(), collectives_suite(), plans_suite(), order_suite(),
                             refusals_suite()};
    return job_run(suites, COUNT(suites));
}

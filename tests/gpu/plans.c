/* Routes, kinds of memory and launches. tests/halo/property has the halos' geometry. */
#include "suites.h"

#include <stdlib.h>

static void run_ring(hem_plan *plan, void *out, const void *in, size_t bytes)
{
    for (int run = 0; run < 2; run++) {
        pattern_fill(device_view(out), bytes, 100 * run + my_rank);
        ASSERT_OK(hem_plan_run(plan));
        ASSERT_HOLDS(in, bytes, 100 * run + previous_rank);
    }
    ASSERT_OK(hem_plan_free(plan));
}

/* The longest is three chunks of IPC, so that the first one's room is used again. */
START_TEST(transfers_of_any_length_take_the_route)
{
    const size_t sizes[] = {1, EAGER_BYTES, RENDEZVOUS_BYTES, 16 * (size_t)scaled((1 << 20) + 99)};
    for (const size_t *bytes = sizes; bytes < sizes + COUNT(sizes); bytes++) {
        void *const out = gpu_with(*bytes, BLANK), *const in = gpu_with(*bytes, BLANK);
        run_ring(ring_plan(world, out, in, *bytes, HEM_MEMORY_AUTO), out, in, *bytes);
        assert_route(world, next_rank, getenv("TEST_ROUTE"));
        device_free_all();
    }
}

START_TEST(a_gpu_talks_to_a_host)
{
    const size_t bytes = 16 * (size_t)scaled(140001);
    const char *const route = getenv("TEST_ROUTE");
    for (mix who = EVEN_ON_GPU; who < MIXES; who++) {
        void *const out = memory_with(who, bytes, BLANK), *const in =
                                                              memory_with(who, bytes, BLANK);
        run_ring(ring_plan(world, out, in, bytes, HEM_MEMORY_AUTO), out, in, bytes);
        if (my_rank == 0 && who == EVEN_ON_GPU)
            assert_route(world, next_rank, route && strcmp(route, "ipc") == 0 ? "staged" : route);
        device_free_all();
    }
}

START_TEST(a_stated_kind_lets_arrays_come_later)
{
    void *const out = gpu_with(EAGER_BYTES, BLANK), *const in = gpu_with(EAGER_BYTES, BLANK);
    hem_plan *const plan = ring_plan(world, NULL, NULL, EAGER_BYTES, HEM_CUDA);
    ASSERT_OK(hem_plan_bind(plan, 0, out));
    ASSERT_OK(hem_plan_bind(plan, 1, in));
    run_ring(plan, out, in, EAGER_BYTES);
}

static bool ring_uses_gpu(void *out, void *in, hem_memory memory)
{
    const size_t before = device_launches();
    pattern_fill(device_view(in), EAGER_BYTES, BLANK);
    run_ring(ring_plan(world, out, in, EAGER_BYTES, memory), out, in, EAGER_BYTES);
    return device_launches() > before;
}

START_TEST(pinned_memory_goes_with_either)
{
    void *const gpu = gpu_with(EAGER_BYTES, BLANK), *const host = buffer_new(EAGER_BYTES);
    void *const pinned = device_new_pinned(EAGER_BYTES), *const too =
                                                             device_new_pinned(EAGER_BYTES);
    ck_assert(ring_uses_gpu(pinned, gpu, HEM_MEMORY_AUTO));
    ck_assert(ring_uses_gpu(gpu, pinned, HEM_MEMORY_AUTO));
    ck_assert(ring_uses_gpu(pinned, too, HEM_CUDA));
    ck_assert(!ring_uses_gpu(pinned, too, HEM_MEMORY_AUTO));
    ck_assert(!ring_uses_gpu(pinned, host, HEM_MEMORY_AUTO));
}

enum { FIELDS = 6, SIDE = 10, PADDED = SIDE + 2 };

static size_t launches_of_halo(hem_field *fields)
{
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(world, fields, FIELDS, &plan));
    const size_t before = device_launches();
    ASSERT_OK(hem_plan_run(plan));
    ASSERT_OK(hem_plan_free(plan));
    return device_launches() - before;
}

/* Each peer's data is unpacked as it comes, so there may be a launch for each. */
START_TEST(one_launch_packs_and_one_unpacks)
{
    const size_t bytes = sizeof(double[PADDED][PADDED][PADDED]);
    hem_grid *grid = NULL;
    ASSERT_OK(hem_grid_create(world,
                              &(hem_grid_options){.ndims = 3,
                                                  .cells = {SIDE, SIDE, (int64_t)SIDE * world_size},
                                                  .ranks = {1, 1, world_size},
                                                  .periodic = {true, true, true}},
                              &grid));
    hem_field gpu[FIELDS], host[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        host[i] = gpu[i] = (hem_field){.struct_size = sizeof *gpu,
                                       .grid = grid,
                                       .data = gpu_with(bytes, FIELDS * my_rank + i),
                                       .type = i % 2 ? HEM_F32 : HEM_F64,
                                       .ghost = {{1, 1}, {1, 1}, {1, 1}},
                                       .corners = true};
        host[i].data = buffer_with(bytes, FIELDS * my_rank + i);
    }
    ck_assert_uint_eq(launches_of_halo(host), 0);
    const size_t launches = launches_of_halo(gpu);
    ck_assert_uint_ge(launches, world_size < 2 ? 1 : 2);
    ck_assert_uint_le(launches, world_size < 3 ? (size_t)world_size : 3);
    for (int i = 0; i < FIELDS; i++)
        ck_assert(memcmp(device_view(gpu[i].data), host[i].data, bytes) == 0);
    ASSERT_OK(hem_grid_free(grid));
}

/* These sums round, so equal bits mean an equal order. */
START_TEST(repeated_ids_are_summed_in_the_hosts_order)
{
    enum { OWNED = 50, NEEDED = 3000, BYTES = (OWNED + NEEDED) * sizeof(double) };
    int64_t owned[OWNED], needed[NEEDED];
    double *const arrays[] = {buffer_new(BYTES), gpu_with(BYTES, BLANK)};
    uint64_t state = (uint64_t)my_rank + 1;
    for (int i = 0; i < OWNED; i++)
        owned[i] = i * world_size + my_rank;
    for (int i = 0; i < NEEDED; i++)
        needed[i] = draw(&state, OWNED * world_size);
    for (int i = 0; i < OWNED + NEEDED; i++)
        arrays[0][i] = 1.0 / (1 + draw(&state, 1000));
    memcpy(device_view(arrays[1]), arrays[0], BYTES);
    const hem_id_grid_options ids = {
        .owned = owned, .owned_count = OWNED, .needed = needed, .needed_count = NEEDED};
    hem_grid *grid = NULL;
    ASSERT_OK(hem_id_grid_create(world, &ids, &grid));
    for (size_t i = 0; i < COUNT(arrays); i++) {
        const hem_field field = {.grid = grid, .data = arrays[i], .type = HEM_F64};
        hem_plan *plan = NULL;
        ASSERT_OK(hem_reverse_plan(world, &field, 1, HEM_SUM, true, &plan));
        ASSERT_OK(hem_plan_run(plan));
        ASSERT_OK(hem_plan_free(plan));
    }
    ck_assert(memcmp(device_view(arrays[1]), (void *)arrays[0], BYTES) == 0);
    ASSERT_OK(hem_grid_free(grid));
}

Suite *plans_suite(void)
{
    return JOB_SUITE("plans", transfers_of_any_length_take_the_route, a_gpu_talks_to_a_host,
                     a_stated_kind_lets_arrays_come_later, pinned_memory_goes_with_either,
                     one_launch_packs_and_one_unpacks, repeated_ids_are_summed_in_the_hosts_order);
}

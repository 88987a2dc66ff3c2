/* Sizes that cannot be had. Were one not refused, a cap on memory would spare the machine. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "suites.h"

#define MIB ((size_t)1 << 20)

static struct rlimit uncapped;

/* Sanitizers map terabytes, so the cap is set from what is in use. */
static void allow_only(size_t more_bytes)
{
    FILE *const file = fopen("/proc/self/status", "r");
    ck_assert_ptr_nonnull(file);
    size_t used = 0;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, "VmData:", strlen("VmData:")) == 0)
            used = strtoull(line + strlen("VmData:"), NULL, 10) << 10;
    fclose(file);
    getrlimit(RLIMIT_DATA, &uncapped);
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){used + more_bytes, uncapped.rlim_max}),
                     0);
}

static void allow_all(void)
{
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &uncapped), 0);
}

static void assert_no_plan(hem_team *team, hem_collective call, const char *text)
{
    hem_plan *plan = NULL;
    allow_only(256 * MIB);
    ASSERT_STATUS(hem_collective_plan(team, &call, &plan), HEM_ERR_MEMORY);
    allow_all();
    ASSERT_ERROR_SAYS(text);
    ck_assert_ptr_null(plan);
    ASSERT_OK(hem_barrier(team));
}

START_TEST(buffers_beyond_the_address_space)
{
    const size_t count = (size_t)1 << 45;
    size_t *const counts = buffer_new((size_t)world_size * sizeof *counts);
    for (int rank = 0; rank < world_size; rank++)
        counts[rank] = count;
    hem_collective call = {.count = count,
                           .type = HEM_F64,
                           .op = HEM_SUM,
                           .send_counts = counts,
                           .recv_counts = counts};
    for (call.kind = HEM_BCAST; call.kind <= HEM_ALLTOALLV; call.kind++)
        assert_no_plan(world, call, "check the count");

    hem_team *const other = job_reversed_world((hem_options){0});
    ASSERT_STATUS(hem_allreduce(other, counts, counts, count, HEM_F64, HEM_SUM), HEM_ERR_MEMORY);
    ASSERT_ERROR_SAYS("check the count");
    hem_finalize(other);
}

START_TEST(schedules_that_grow_with_the_count)
{
    static const struct {
        hem_algorithm algorithm;
        hem_collective_kind kinds[3];
    } sliced[] = {{HEM_ALGORITHM_BINOMIAL, {HEM_REDUCE, HEM_SCAN, HEM_EXSCAN}},
                  {HEM_ALGORITHM_HALVING, {HEM_REDUCE}},
                  {HEM_ALGORITHM_RING, {HEM_REDUCE, HEM_BCAST}}};
    hem_collective call = {.count = (size_t)1 << 43, .type = HEM_F64, .op = HEM_SUM};
    for (size_t i = 0; world_size > 1 && i < COUNT(sliced); i++) {
        hem_team *const other = job_reversed_world((hem_options){.algorithm = sliced[i].algorithm});
        for (size_t k = 0; k < COUNT(sliced[i].kinds) && (call.kind = sliced[i].kinds[k]); k++)
            assert_no_plan(other, call, "a schedule of");
        /* The scan breaks the world, also for a rank that is still in the last plan. */
        ASSERT_OK(hem_barrier(world));
        double value = 0;
        allow_only(256 * MIB);
        ASSERT_STATUS(hem_scan(other, &value, &value, call.count, HEM_F64, HEM_SUM),
                      HEM_ERR_MEMORY);
        allow_all();
        ASSERT_ERROR_SAYS("a schedule of");
        hem_finalize(other);
    }
}

/* The last rank has room to list its ids, but not to send them on. */
START_TEST(more_ids_than_one_rank_has_room_for)
{
    const bool is_short = my_rank == world_size - 1;
    const size_t counts[] = {2 * MIB, (size_t)1 << 39};
    int64_t *const ids = buffer_new(counts[0] * sizeof *ids);
    for (size_t i = 0; i < counts[0]; i++)
        ids[i] = (int64_t)i;
    for (size_t i = 0; i < COUNT(counts); i++) {
        const hem_id_grid_options options = {.owned = ids, .owned_count = is_short ? counts[i] : 0};
        hem_grid *grid = NULL;
        allow_only(72 * MIB);
        ASSERT_STATUS(hem_id_grid_create(world, &options, &grid), HEM_ERR_MEMORY);
        allow_all();
        ck_assert_ptr_null(grid);
        ASSERT_OK(hem_barrier(world));
    }
}

/* Rank 0 announces its transfers to the last rank. */
START_TEST(more_records_than_their_receiver_has_room_for)
{
    enum { TRANSFERS = 800000 };
    const bool is_short = my_rank == world_size - 1;
    const size_t count = my_rank == 0 && !is_short ? TRANSFERS : 0;
    hem_transfer *const transfers = buffer_new(count * sizeof *transfers);
    for (size_t i = 0; i < count; i++)
        transfers[i] = (hem_transfer){.peer = world_size - 1};
    hem_plan *plan = NULL;
    allow_only(is_short ? 15 * MIB : 2048 * MIB);
    ASSERT_STATUS(hem_message_plan(world, transfers, count, &plan),
                  world_size > 1 ? HEM_ERR_MEMORY : HEM_OK);
    allow_all();
    ASSERT_OK(hem_barrier(world));
}

Suite *sizes_suite(void)
{
    return JOB_SUITE("sizes", buffers_beyond_the_address_space, schedules_that_grow_with_the_count,
                     more_ids_than_one_rank_has_room_for,
                     more_records_than_their_receiver_has_room_for);
}

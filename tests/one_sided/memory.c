/* hem_alloc and hem_free. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "suites.h"

START_TEST(parts_differ_in_size_and_start_zeroed)
{
    const size_t mine = 5000 * (size_t)my_rank, theirs = 5000 * (size_t)next_rank;
    for (int round = 0; round < 2; round++) {
        char *const memory = allocate(world, mine), *const data = buffer_new(theirs + 1);
        ck_assert(memory && (uintptr_t)memory % 128 == 0);
        ck_assert_mem_eq(memory, memset(buffer_new(mine), 0, mine), mine);
        pattern_fill(memory, mine, my_rank);
        ASSERT_OK(hem_barrier(world));
        ASSERT_STATUS(hem_get(world, memory, next_rank, 0, data, theirs + 1), HEM_ERR_ARGUMENT);
        ASSERT_OK(hem_get(world, memory, next_rank, 0, data, theirs));
        ASSERT_PATTERN(data, theirs, next_rank);
        ASSERT_OK(hem_free(world, memory));
    }
}

/* UCX 1.13 may still know the place as part of a message's buffer, and then gives that one's start.
 */
START_TEST(a_part_is_whole_pages_where_a_message_has_been)
{
    enum { MESSAGE = 12 << 20, PART = 4 << 20 };
    /* The first leaves malloc taking such lengths from the heap. */
    for (int i = 0; i < 2; i++) {
        char *const data = calloc(2, MESSAGE);
        ck_assert_ptr_nonnull(data);
        ASSERT_OK(hem_sendrecv(world, data, MESSAGE, next_rank, 0, data + MESSAGE, MESSAGE,
                               previous_rank, 0, NULL));
        free(data);
    }
    void *memory = NULL;
    ASSERT_OK(hem_alloc(world, PART, HEM_HOST, &memory));
    ck_assert_uint_eq((uintptr_t)memory % 4096, 0);
    ASSERT_OK(hem_free(world, memory));
}

START_TEST(a_failure_on_one_rank_fails_all_and_breaks_nothing)
{
    const bool culprit = my_rank == world_size - 1;
    void *memory = NULL;
    ASSERT_STATUS(hem_alloc(world, culprit ? (size_t)1 << 50 : 8, HEM_HOST, &memory),
                  HEM_ERR_MEMORY);
    ASSERT_ERROR_SAYS("ask for less");
    ASSERT_STATUS(hem_alloc(world, culprit ? SIZE_MAX : 8, HEM_HOST, &memory), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_alloc(world, 8, HEM_HOST, culprit ? NULL : &memory), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_alloc(world, 8, culprit ? (hem_memory)99 : HEM_HOST, &memory),
                  HEM_ERR_ARGUMENT);
    ck_assert_ptr_null(memory);
    ASSERT_OK(hem_free(world, allocate(world, 8)));
}

START_TEST(freeing_different_allocations_frees_none)
{
    char *const first = allocate(world, 8), *const second = allocate(world, 8), byte;
    if (world_size > 1)
        ASSERT_STATUS(hem_free(world, my_rank == 0 ? first : second), HEM_ERR_MISMATCH);
    ASSERT_STATUS(hem_free(world, my_rank == 0 ? first + 1 : first), HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_get(world, second, next_rank, 0, &byte, 1));
    ASSERT_OK(hem_free(world, first));
    ASSERT_STATUS(hem_free(world, first), HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_free(world, second));
    ASSERT_OK(hem_free(world, NULL));
}

static int count_mappings(void)
{
    FILE *const maps = fopen("/proc/self/maps", "re");
    ck_assert_ptr_nonnull(maps);
    int lines = 0;
    for (int letter; (letter = getc(maps)) != EOF;)
        lines += letter == '\n';
    fclose(maps);
    return lines;
}

/* The puts are left for the freeing to complete, which every other time is the team's. */
static void cycle(int times)
{
    for (int i = 0; i < times; i++) {
        hem_team *team = world;
        if (i % 2)
            ASSERT_OK(hem_team_dup(world, &team));
        void *const memory = allocate(team, sizeof i);
        ASSERT_OK(hem_put(team, memory, next_rank, 0, &i, sizeof i));
        ASSERT_OK(i % 2 ? hem_team_free(team) : hem_free(team, memory));
    }
}

/* The slack is for UCX's pools, which grow when they please. */
START_TEST(cycles_leave_nothing_mapped)
{
    cycle(2);
    const int before = count_mappings();
    cycle(scaled(40));
    ck_assert_int_lt(count_mappings() - before, 15);
}

START_TEST(a_rank_can_have_1024_allocations)
{
    enum { MOST = 1024 };
    static uint32_t *words[MOST];
    const int count = scaled(MOST);
    hem_team *team;
    ASSERT_OK(hem_team_dup(world, &team));
    for (int i = 0; i < count; i++) {
        words[i] = allocate(team, sizeof **words);
        ASSERT_OK(hem_atomic_add32(team, words[i], next_rank, 0, (uint32_t)i, NULL));
    }
    ASSERT_OK(hem_flush(team, next_rank));
    ASSERT_OK(hem_barrier(team));
    for (int i = 0; i < count; i++)
        if (*words[i] != (uint32_t)i)
            ck_abort_msg("allocation %d holds %u", i, *words[i]);
    if (count == MOST) {
        ASSERT_STATUS(hem_alloc(world, 8, HEM_HOST, &(void *){0}), HEM_ERR_UNSUPPORTED);
        ASSERT_ERROR_SAYS("1024");
    }
    ASSERT_OK(hem_free(team, words[count / 2]));
    ASSERT_OK(hem_free(world, allocate(world, 8)));
    ASSERT_OK(hem_team_free(team));
}

START_TEST(a_broken_world_still_frees)
{
    hem_team *const doomed = job_reversed_world((hem_options){0});
    char *const memory = allocate(doomed, 8), *const left = allocate(doomed, 8), byte;
    ASSERT_OK(hem_get(doomed, memory, 0, 0, &byte, 1));
    ASSERT_OK(hem_barrier(doomed));
    ASSERT_OK(hem_barrier(world));
    ASSERT_OK(hem_abort(doomed, NULL));
    ASSERT_STATUS(hem_get(doomed, left, 0, 0, &byte, 1), HEM_ERR_ABORTED);
    ASSERT_STATUS(hem_flush(doomed, HEM_ALL_RANKS), HEM_ERR_ABORTED);
    ASSERT_STATUS(hem_alloc(doomed, 8, HEM_HOST, &(void *){0}), HEM_ERR_ABORTED);
    ck_assert_int_eq(*left, 0);
    ASSERT_STATUS(hem_free(doomed, memory), HEM_ERR_ABORTED);
    /* It fails for an address that is not mapped. */
    ck_assert_int_ne(msync(memory - (uintptr_t)memory % (size_t)getpagesize(), 1, MS_ASYNC), 0);
    ASSERT_STATUS(hem_finalize(doomed), HEM_ERR_ABORTED);
}

Suite *memory_suite(void)
{
    return JOB_SUITE("memory", a_part_is_whole_pages_where_a_message_has_been,
                     parts_differ_in_size_and_start_zeroed,
                     a_failure_on_one_rank_fails_all_and_breaks_nothing,
                     freeing_different_allocations_frees_none, cycles_leave_nothing_mapped,
                     a_rank_can_have_1024_allocations, a_broken_world_still_frees);
}

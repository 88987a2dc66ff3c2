/* What a rank holds after very many teams, and during very long messages. */
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "suites.h"

typedef struct {
    long heap, shared, descriptors;
} holdings;

/* In bytes. */
static long status_of(const char *name)
{
    FILE *const file = fopen("/proc/self/status", "r");
    ck_assert_ptr_nonnull(file);
    long kibibytes = -1;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, name, strlen(name)) == 0)
            kibibytes = strtol(line + strlen(name), NULL, 10);
    fclose(file);
    ck_assert_msg(kibibytes >= 0, "/proc/self/status has no %s", name);
    return kibibytes * 1024;
}

static long shared_bytes_mapped(void)
{
    FILE *const file = fopen("/proc/self/maps", "r");
    ck_assert_ptr_nonnull(file);
    long bytes = 0;
    for (char line[4400], *rest; fgets(line, sizeof line, file);) {
        const unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        bytes += rest[4] == 's' ? (long)(end - start) : 0;
    }
    fclose(file);
    return bytes;
}

static holdings measure(void)
{
    ASSERT_OK(hem_barrier(world));
    const struct mallinfo2 heap = mallinfo2();
    holdings held = {(long)(heap.uordblks + heap.hblkhd), shared_bytes_mapped(), 0};
    DIR *const folder = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(folder);
    while (readdir(folder))
        held.descriptors++;
    closedir(folder);
    return held;
}

static void make_and_free_teams(int count)
{
    uint64_t state = 1;
    for (int i = 0; i < count; i++) {
        hem_team *team = NULL;
        ASSERT_OK(
            hem_team_split(world, i % 3 ? 0 : my_rank % 2, (my_rank + i) % world_size, &team));
        if (i % 4 == 0) {
            uint64_t own = state++ % 64;
            const hem_collective_kind kind = (hem_collective_kind)(1 + own % HEM_ALLTOALLV);
            trial_run(team, recipe_draw(&own, team, kind, 100, NULL), i % 5 ? BY_NAME : BY_PLAN);
            ASSERT_OK(hem_send(team, NULL, 0, 0, 0));
            ASSERT_OK(hem_am_send(team, 0, 0, NULL, 0, NULL, 0));
        }
        ASSERT_OK(hem_team_free(team));
    }
}

/* Pools may grow once in a while, but a leak shows in every stretch. */
START_TEST(making_and_freeing_teams_leaks_nothing)
{
    enum { STRETCHES = 5 };
    const int teams = effort == LONG ? 100000 : effort == USUAL ? 10000 : 2000;
    make_and_free_teams(teams / STRETCHES);
    const holdings first = measure();
    holdings last = first;
    long least_growth = INT32_MAX;
    for (int stretch = 1; stretch < STRETCHES; stretch++) {
        make_and_free_teams(teams / STRETCHES);
        const holdings now = measure();
        if (now.heap - last.heap < least_growth)
            least_growth = now.heap - last.heap;
        last = now;
    }
    printf("rank %d, after %d teams: %+ld bytes of heap, %+ld shared, %+ld descriptors\n", my_rank,
           teams, last.heap - first.heap, last.shared - first.shared,
           last.descriptors - first.descriptors);
    ck_assert_int_lt(least_growth, 4 * teams / STRETCHES);
    ck_assert_int_le(last.shared, first.shared);
    ck_assert_int_le(last.descriptors, first.descriptors);
}

static uint32_t word_of(int rank, size_t index)
{
    return (uint32_t)index * 0x9e3779b1U * (2 * (uint32_t)rank + 1) + (uint32_t)rank;
}

static void fill(uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = word_of(my_rank, i);
}

static void assert_sum(const uint32_t *words, size_t count, int first, int last)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t sum = 0;
        for (int rank = first; rank <= last; rank++)
            sum += word_of(rank, i);
        if (words[i] != sum)
            ck_abort_msg("word %zu is not the sum over ranks %d to %d", i, first, last);
    }
}

START_TEST(more_than_two_gibibytes_need_little_scratch)
{
    const size_t bytes = ((size_t)1 << 31) + 40004, count = bytes / sizeof(uint32_t);
    const int last = world_size - 1;
    uint32_t *const words = buffer_new(bytes);
    fill(words, count);
    ASSERT_OK(hem_bcast(world, words, bytes, last));
    assert_sum(words, count, last, last);

    fill(words, count);
    ASSERT_OK(hem_allreduce(world, words, words, count, HEM_U32, HEM_SUM));
    assert_sum(words, count, 0, last);

    fill(words, count);
    ASSERT_OK(hem_reduce(world, words, my_rank ? NULL : words, count, HEM_U32, HEM_SUM, 0));
    assert_sum(words, count, my_rank, my_rank ? my_rank : last);

    if (my_rank == 1)
        ASSERT_OK(hem_send(world, words, bytes, 0, 0));
    if (my_rank == 0 && world_size > 1) {
        hem_message got;
        ASSERT_OK(hem_recv(world, words, bytes, 1, 0, &got));
        ASSERT_MESSAGE(got, 1, 0, bytes);
        assert_sum(words, count, 1, 1);
    }
    const long beyond = status_of("VmHWM:") - (long)bytes;
    printf("rank %d held at most %.1f MiB beyond its buffer\n", my_rank,
           (double)beyond / (1 << 20));
    ck_assert_int_lt(beyond, 64 << 20);
}

Suite *leaks_suite(void)
{
    return JOB_SUITE("leaks", making_and_freeing_teams_leaks_nothing);
}

Suite *huge_suite(void)
{
    return JOB_SUITE("huge", more_than_two_gibibytes_need_little_scratch);
}

/* What memory is to be had: on made-up /proc and /sys trees, and under this process's limits. */
#include "base/room.h"

#include <check.h>
#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define MIB ((size_t)1 << 20)

static char root[PATH_MAX / 2];

static void make_root(void)
{
    strcpy(root, "room.XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where)
{
    (void)about, (void)kind, (void)where;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *const file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(text, file);
    fclose(file);
}

/* 700 KiB can be had in memory, most of it from the page cache, and 50 in swap. */
static void put_node(void)
{
    put("proc/meminfo", "MemTotal:  1000 kB\nMemFree:  10 kB\nCached:  600 kB\nSwapCached:  0 kB\n"
                        "Active(anon):  100 kB\nInactive(anon):  150 kB\nUnevictable:  50 kB\n"
                        "SwapTotal:  80 kB\nSwapFree:  50 kB\n");
}

START_TEST(the_node_counts_caches_and_swap_as_free)
{
    ck_assert_uint_eq(hem_memory_left(root), SIZE_MAX);
    put_node();
    ck_assert_uint_eq(hem_memory_left(root), 750 << 10);
}

START_TEST(version_2_groups_limit_memory_and_swap_apart)
{
    put_node();
    put("proc/self/cgroup", "0::/job/step\n");
    put("sys/fs/cgroup/job/step/memory.max", "max\n");
    ck_assert_uint_eq(hem_memory_left(root), 750 << 10);
    put("sys/fs/cgroup/job/memory.max", "9000\n");
    put("sys/fs/cgroup/job/memory.stat", "file 5000\ninactive_anon 1000\nactive_anon 2000\n");
    ck_assert_uint_eq(hem_memory_left(root), 6000 + (50 << 10));
    put("sys/fs/cgroup/job/step/memory.swap.max", "500\n");
    put("sys/fs/cgroup/job/step/memory.swap.current", "100\n");
    ck_assert_uint_eq(hem_memory_left(root), 6400);
    put("sys/fs/cgroup/memory.max", "10\n");
    put("sys/fs/cgroup/memory.stat", "unevictable 20\n");
    ck_assert_uint_eq(hem_memory_left(root), 400);
    put("proc/self/cgroup", "0::/../other\n");
    ck_assert_uint_eq(hem_memory_left(root), 750 << 10);
}

START_TEST(version_1_groups_limit_memory_and_the_sum)
{
    put_node();
    put("proc/self/cgroup", "5:cpu:/other\n4:memory:/hidden/box\n0::/\n");
    put("sys/fs/cgroup/memory/memory.stat",
        "hierarchical_memory_limit 9000\ntotal_cache 5000\ntotal_active_anon 3000\n");
    ck_assert_uint_eq(hem_memory_left(root), 6000 + (50 << 10));
    put("sys/fs/cgroup/memory/hidden/box/memory.stat",
        "hierarchical_memory_limit 9000\nhierarchical_memsw_limit 9500\ntotal_swap 200\n"
        "total_inactive_anon 1000\n");
    ck_assert_uint_eq(hem_memory_left(root), 8300);
}

START_TEST(more_than_any_node_has_is_refused)
{
    ck_assert(hem_can_have(0) && hem_can_have(64 * MIB) && hem_can_share(64 * MIB));
    ck_assert(!hem_can_have((size_t)1 << 46) && !hem_can_share((size_t)1 << 46));
    ck_assert(!hem_can_have(SIZE_MAX));
}

/* Sanitizers map terabytes, so limits are set from what is in use. */
static size_t in_use(const char *key)
{
    FILE *const status = fopen("/proc/self/status", "r");
    ck_assert_ptr_nonnull(status);
    size_t bytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            bytes = strtoull(line + strlen(key), NULL, 10) << 10;
    fclose(status);
    return bytes;
}

START_TEST(the_limits_of_the_process_count)
{
    const bool is_data = _i;
    const int resource = is_data ? RLIMIT_DATA : RLIMIT_AS;
    struct rlimit old;
    getrlimit(resource, &old);
    const size_t most = in_use(is_data ? "VmData:" : "VmSize:") + 64 * MIB;
    ck_assert_int_eq(setrlimit(resource, &(struct rlimit){most, old.rlim_max}), 0);
    const bool less = hem_can_have(48 * MIB), more = hem_can_have(80 * MIB);
    const bool shared = hem_can_share(80 * MIB);
    setrlimit(resource, &old);
    ck_assert(less && !more && shared == is_data);
}

int main(void)
{
    TCase *const cases = tcase_create("room");
    tcase_add_checked_fixture(cases, make_root, remove_root);
    tcase_add_test(cases, the_node_counts_caches_and_swap_as_free);
    tcase_add_test(cases, version_2_groups_limit_memory_and_swap_apart);
    tcase_add_test(cases, version_1_groups_limit_memory_and_the_sum);
    tcase_add_test(cases, more_than_any_node_has_is_refused);
    tcase_add_loop_test(cases, the_limits_of_the_process_count, 0, 2);
    Suite *const suite = suite_create("room");
    suite_add_tcase(suite, cases);
    SRunner *const runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

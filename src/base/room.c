#include "base/room.h"

#include "base/macros.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

typedef struct {
    char text[4096];
} file;

/* A file that cannot be read is empty. */
static file read_file(const char *folder, const char *name)
{
    file result = {""};
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *const input = fopen(path, "re");
    if (input) {
        result.text[fread(result.text, 1, sizeof result.text - 1, input)] = '\0';
        fclose(input);
    }
    return result;
}

/* The size after `key` at the start of a line, or `absent`, also where it reads "max". */
static size_t size_after(const file *from, const char *key, size_t absent)
{
    const char *line = from->text;
    while (strncmp(line, key, strlen(key)) != 0) {
        line = strchr(line, '\n');
        if (!line++)
            return absent;
    }
    const char *const digits = line + strlen(key);
    char *end;
    const size_t value = strtoull(digits, &end, 10);
    return end == digits ? absent : strncmp(end, " kB", 3) == 0 ? value << 10 : value;
}

static size_t size_in(const char *folder, const char *name, size_t absent)
{
    const file read = read_file(folder, name);
    return size_after(&read, "", absent);
}

/* What is left of a limit. Only the kinds of pages in `held` count against it, since the kernel
   would drop the page cache and its own caches to make room. */
static size_t left_of(size_t limit, const file *usage, const char *const held[])
{
    for (; *held && limit != SIZE_MAX; held++) {
        const size_t bytes = size_after(usage, *held, 0);
        limit -= HEM_LESSER(bytes, limit);
    }
    return limit;
}

/* Memory and swap have limits of their own, and sometimes one for their sum. */
typedef struct {
    size_t memory, swap, both;
} room;

static void narrow(size_t *left, size_t to)
{
    *left = HEM_LESSER(*left, to);
}

static void narrow_by_v2(room *left, const char *group)
{
    static const char *const held[] = {"active_anon ", "inactive_anon ", "unevictable ", NULL};
    const file usage = read_file(group, "memory.stat");
    narrow(&left->memory, left_of(size_in(group, "memory.max", SIZE_MAX), &usage, held));
    const size_t swap = size_in(group, "memory.swap.max", SIZE_MAX);
    const size_t swapped = size_in(group, "memory.swap.current", 0);
    narrow(&left->swap, swap - HEM_LESSER(swapped, swap) + size_after(&usage, "swapcached ", 0));
}

static void narrow_by_v1(room *left, const char *group)
{
    static const char *const held[] = {"total_swap ", "total_active_anon ", "total_inactive_anon ",
                                       "total_unevictable ", NULL};
    const file usage = read_file(group, "memory.stat");
    const size_t memory = size_after(&usage, "hierarchical_memory_limit ", SIZE_MAX);
    const size_t both = size_after(&usage, "hierarchical_memsw_limit ", SIZE_MAX);
    narrow(&left->memory, left_of(memory, &usage, held + 1));
    narrow(&left->both, left_of(both, &usage, held));
}

/* Visits the group that follows `key` in /proc/self/cgroup, and its ancestors. A container may
   have its own group mounted as the top one, and then the others are not there. */
static void narrow_by_groups(room *left, const char *root, const char *key, const char *mount,
                             void (*narrow_by)(room *, const char *))
{
    const file groups = read_file(root, "proc/self/cgroup");
    const char *name = strstr(groups.text, key);
    if (!name)
        return;
    name += strlen(key);
    /* The process is outside the groups that it can see. */
    if (strncmp(name, "/..", 3) == 0)
        return;
    char group[PATH_MAX];
    snprintf(group, sizeof group, "%s%s%.*s", root, mount, (int)strcspn(name, "\n"), name);
    while (strlen(group) >= strlen(root) + strlen(mount)) {
        narrow_by(left, group);
        *strrchr(group, '/') = '\0';
    }
}

size_t hem_memory_left(const char *root)
{
    static const char *const held[] = {"Active(anon):", "Inactive(anon):", "Unevictable:", NULL};
    const file node = read_file(root, "proc/meminfo");
    room left = {
        .memory = left_of(size_after(&node, "MemTotal:", SIZE_MAX), &node, held),
        .swap = size_after(&node, "SwapFree:", SIZE_MAX) + size_after(&node, "SwapCached:", 0),
        .both = SIZE_MAX,
    };
    narrow_by_groups(&left, root, "0::", "/sys/fs/cgroup", narrow_by_v2);
    narrow_by_groups(&left, root, ":memory:", "/sys/fs/cgroup/memory", narrow_by_v1);
    size_t sum;
    return __builtin_add_overflow(left.memory, left.swap, &sum) ? left.both
                                                                : HEM_LESSER(sum, left.both);
}

/* The kernel itself tries the process's limits on a mapping, and ulimit -d on a writable one. */
static bool can_map(size_t bytes, int protection)
{
    if (bytes < HEM_SMALL_BYTES)
        return true;
    if (bytes > hem_memory_left(""))
        return false;
    void *const trial = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

bool hem_can_have(size_t bytes)
{
    return can_map(bytes, PROT_READ | PROT_WRITE);
}

bool hem_can_share(size_t bytes)
{
    return can_map(bytes, PROT_NONE);
}

bool hem_could_hold(size_t bytes)
{
    const size_t address_space = (size_t)1 << 47;
    struct rlimit limit;
    return bytes < HEM_SMALL_BYTES ||
           (bytes < address_space && (getrlimit(RLIMIT_AS, &limit) != 0 || bytes < limit.rlim_cur));
}

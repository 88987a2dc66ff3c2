/* Worlds that come and go leave nothing behind, whichever rank leaves first. Usage: cycles COUNT */
#include "support/allocations.h"

#include <hem.h>

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* UCX and the C library fill their caches meanwhile. */
enum { WARM_CYCLES = 6 };
/* hem's own blocks are counted exactly. On a loaded machine the rest of the heap varies a little,
   and so does which neighbouring mappings the kernel has merged. */
enum { HEAP_SLACK = 32 << 10, MAPPING_SLACK = 8 };

typedef struct {
    long blocks, heap_bytes, mappings, threads, descriptors;
} holdings;

static void check(hem_status status)
{
    if (status == HEM_OK)
        return;
    fprintf(stderr, "%s\n", hem_last_error());
    exit(EXIT_FAILURE);
}

static long count_entries(const char *path)
{
    DIR *const folder = opendir(path);
    if (!folder)
        abort();
    long count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* A sanitizer's allocator keeps mapping private memory, so under one only shared memory counts. */
static long count_mappings(void)
{
    FILE *const maps = fopen("/proc/self/maps", "re");
    if (!maps)
        abort();
    const bool sanitized = mallinfo2().arena == 0;
    long count = 0;
    for (char access[5]; fscanf(maps, "%*s %4s%*[^\n]", access) == 1;)
        count += !sanitized || access[3] == 's';
    fclose(maps);
    return count;
}

static holdings take_stock(void)
{
    /* The kernel may list a thread for a moment after it has been joined. */
    for (int tries = 0; tries < 200 && count_entries("/proc/self/task") > 3; tries++)
        usleep(5000);
    const struct mallinfo2 heap = mallinfo2();
    return (holdings){live_allocations, (long)(heap.uordblks + heap.hblkhd), count_mappings(),
                      count_entries("/proc/self/task"), count_entries("/proc/self/fd")};
}

/* The plan and the team are left to hem_finalize. */
static void live_once(int cycle)
{
    static char sent[1 << 16], received[sizeof sent];
    hem_team *world, *copy;
    hem_plan *plan;
    check(hem_init(&(hem_options){.progress_thread = cycle % 3 == 0}, &world));
    const int rank = hem_rank(world), size = hem_size(world);
    const hem_transfer ring[] = {{.peer = (rank + 1) % size, .data = sent, .bytes = sizeof sent},
                                 {.peer = (rank + size - 1) % size,
                                  .receive = true,
                                  .data = received,
                                  .bytes = sizeof sent}};
    check(hem_team_dup(world, &copy));
    check(hem_barrier(copy));
    check(hem_message_plan(world, ring, 2, &plan));
    check(hem_plan_run(plan));
    if (rank == cycle % size)
        usleep((unsigned)(cycle % 5) * 3000);
    check(hem_finalize(world));
    if (rank == cycle / 2 % size)
        usleep((unsigned)(cycle % 7) * 1000);
}

int main(int argc, char **argv)
{
    const long cycles = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (int cycle = 0; cycle < WARM_CYCLES; cycle++)
        live_once(cycle);
    const holdings before = take_stock();
    for (int cycle = 0; cycle < cycles; cycle++)
        live_once(cycle);
    const holdings after = take_stock();
    printf("%ld cycles left %ld blocks, %ld bytes, %ld mappings, %ld threads, %ld descriptors\n",
           cycles, after.blocks, after.heap_bytes - before.heap_bytes,
           after.mappings - before.mappings, after.threads - before.threads,
           after.descriptors - before.descriptors);
    return after.blocks != 0 || after.heap_bytes > before.heap_bytes + HEAP_SLACK ||
           after.mappings > before.mappings + MAPPING_SLACK || after.threads > before.threads ||
           after.descriptors > before.descriptors;
}

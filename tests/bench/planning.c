/* Prints how long it takes to make grids and plans: the slowest rank's time, the median of several.
   Run: hem_run -n 2 tests/bench/planning */
#include <hem.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TRIES = 9 };

static hem_team *world;

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "%s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report(const char *name, const hem_grid_options *boxes, const hem_id_grid_options *ids)
{
    double times[TRIES];
    for (int try = 0; try < TRIES; try++) {
        hem_grid *grid;
        hem_plan *plan;
        check(hem_barrier(world));
        const double began = now();
        check(ids ? hem_id_grid_create(world, ids, &grid) : hem_grid_create(world, boxes, &grid));
        hem_field field = {.grid = grid, .type = HEM_F64, .corners = !ids};
        for (int axis = 0; !ids && axis < boxes->ndims; axis++)
            field.ghost[axis][0] = field.ghost[axis][1] = 2;
        check(hem_halo_plan(world, &field, 1, &plan));
        times[try] = now() - began;
        check(hem_plan_free(plan));
        check(hem_grid_free(grid));
    }
    check(hem_allreduce(world, times, times, TRIES, HEM_F64, HEM_MAX));
    qsort(times, TRIES, sizeof *times, compare_times);
    if (hem_rank(world) == 0)
        printf("| %-50s | %9.3f ms |\n", name, 1e3 * times[TRIES / 2]);
}

/* Ids are dealt out in turn, and a rank needs a tenth of the next rank's, in no order. */
static void report_ids(size_t count)
{
    const int64_t rank = hem_rank(world), size = hem_size(world);
    int64_t *const ids = calloc(count + count / 10, sizeof *ids);
    if (!ids)
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < count; i++)
        ids[i] = (int64_t)i * size + rank;
    for (size_t i = 0; i < count / 10; i++)
        ids[count + i] = (int64_t)(i * 7919 % count) * size + (rank + 1) % size;
    char name[64];
    snprintf(name, sizeof name, "%zu ids a rank, and a tenth as many ghosts", count);
    report(
        name, NULL,
        &(hem_id_grid_options){
            .owned = ids, .owned_count = count, .needed = ids + count, .needed_count = count / 10});
    free(ids);
}

int main(void)
{
    check(hem_init(NULL, &world));
    report("Periodic 32^3 with corners",
           &(hem_grid_options){.ndims = 3, .cells = {32, 32, 32}, .periodic = {1, 1, 1}}, NULL);
    report("Periodic 2048^3 with corners",
           &(hem_grid_options){.ndims = 3, .cells = {2048, 2048, 2048}, .periodic = {1, 1, 1}},
           NULL);
    report_ids(100000);
    report_ids(1000000);
    check(hem_finalize(world));
    return 0;
}

#include "crew.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void crew_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s; last error: %s\n", file, line, condition,
            hem_last_error());
    _exit(EXIT_FAILURE);
}

void crew_nap(void)
{
    usleep(1000);
}

typedef struct {
    pthread_t id;
    int thread;
    void (*work)(int thread, void *arg);
    void *arg;
} member;

static void *begin(void *arg)
{
    const member *const self = arg;
    self->work(self->thread, self->arg);
    return NULL;
}

void crew_run(int count, void (*work)(int thread, void *arg), void *arg)
{
    member members[MOST_THREADS];
    EXPECT(count <= MOST_THREADS);
    for (int i = 0; i < count; i++) {
        members[i] = (member){.thread = i, .work = work, .arg = arg};
        EXPECT(pthread_create(&members[i].id, NULL, begin, &members[i]) == 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(members[i].id, NULL);
}

bool never(void *arg)
{
    (void)arg;
    return false;
}

static void reduce_and_broadcast(hem_team *team, int *values, int count, int seed)
{
    const int rank = hem_rank(team), size = hem_size(team);
    for (int i = 0; i < count; i++)
        values[i] = seed + i + rank;
    MUST(hem_allreduce(team, values, values, (size_t)count, HEM_I32, HEM_SUM));
    for (int i = 0; i < count; i++)
        EXPECT(values[i] == (seed + i) * size + size * (size - 1) / 2);
    for (int i = 0; i < count; i++)
        values[i] = rank == 0 ? seed - i : 0;
    MUST(hem_bcast(team, values, (size_t)count * sizeof *values, 0));
    for (int i = 0; i < count; i++)
        EXPECT(values[i] == seed - i);
}

/* A ring in which each rank owns `width` cells, and has as many ghosts on either side. */
static void exchange_halos(hem_team *team, int *cells, int width, int seed, int rounds)
{
    const int all = width * hem_size(team), first = width * hem_rank(team);
    hem_grid *grid;
    hem_plan *plan;
    MUST(hem_grid_create(team, &(hem_grid_options){.ndims = 1, .cells = {all}, .periodic = {true}},
                         &grid));
    const hem_field field = {
        .grid = grid, .data = cells, .type = HEM_I32, .ghost = {{width, width}}};
    MUST(hem_halo_plan(team, &field, 1, &plan));
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < width; i++)
            cells[width + i] = seed + round + first + i;
        MUST(round % 2 ? hem_plan_run(plan) : hem_plan_start(plan));
        MUST(round % 2 ? HEM_OK : hem_plan_wait(plan));
        for (int i = 0; i < 3 * width; i++)
            EXPECT(cells[i] == seed + round + (first + all - width + i) % all);
    }
    MUST(hem_plan_free(plan));
    MUST(hem_grid_free(grid));
}

void work_in_part(hem_team *team, int color, int seed, int rounds)
{
    enum { LONGEST = 40000 };
    static const int counts[] = {2, 300, LONGEST};
    int *const values = malloc(sizeof *values * 3 * LONGEST);
    EXPECT(values);
    hem_team *part;
    MUST(hem_team_split(team, color, -hem_rank(team), &part));
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        const int times = counts[i] == LONGEST ? 2 : rounds;
        for (int round = 0; round < times; round++)
            reduce_and_broadcast(part, values, counts[i], seed + round);
        exchange_halos(part, values, counts[i], seed, times);
    }
    MUST(hem_team_free(part));
    free(values);
}

/* Collectives on arrays from malloc. A size is that of one rank's block. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hem_team *world;
    size_t count;                  /* of doubles in a block */
    size_t send_count, recv_count; /* that this rank writes and reads between operations */
    double *send, *recv, stamp;
    uint64_t seen;
} operands;

static void touch(void *state)
{
    operands *const work = state;
    uint64_t seen = 0, bits;
    for (size_t i = 0; i < work->recv_count; i++) {
        memcpy(&bits, &work->recv[i], sizeof bits);
        seen ^= bits;
    }
    work->seen ^= seen;
    const double stamp = ++work->stamp;
    for (size_t i = 0; i < work->send_count; i++)
        work->send[i] = stamp;
}

/* Whole numbers, so that sums do not depend on their order. */
static void reset(void *state)
{
    const operands *const work = state;
    memset(work->recv, 0, work->recv_count * sizeof(double));
    for (size_t i = 0; i < work->send_count; i++)
        work->send[i] = (double)i + 1e8 * (hem_rank(work->world) + 1);
}

static void barrier_by_hem(void *state)
{
    bench_check(hem_barrier(((operands *)state)->world));
}

static void barrier_by_mpi(void *state)
{
    (void)state;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_allreduce(work->world, work->send, work->recv, work->count, HEM_F64, HEM_SUM));
}

static void allreduce_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Allreduce(work->send, work->recv, (int)work->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void bcast_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_bcast(work->world, work->send_count ? work->send : work->recv,
                          work->count * sizeof(double), 0));
}

static void bcast_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Bcast(work->send_count ? work->send : work->recv, (int)work->count, MPI_DOUBLE, 0,
              MPI_COMM_WORLD);
}

typedef struct {
    const char *name;
    action *hem, *mpi;
    bool rooted;                  /* rank 0 only sends, and the others only receive */
    bool sends_all, receives_all; /* a block for every rank */
} operation;

static void run_case(hem_team *world, const operation *kind, size_t bytes)
{
    const size_t count = bytes / sizeof(double), ranks = (size_t)hem_size(world);
    operands work = {.world = world, .count = count};
    contest race = {
        .state = &work, .touch = touch, .reset = reset, .hem = kind->hem, .mpi = {kind->mpi}};
    snprintf(race.name, sizeof race.name, "%s %zu B", kind->name, bytes);
    if (!bench_wanted(race.name))
        return;
    if (!kind->rooted || hem_rank(world) == 0)
        work.send_count = kind->sends_all ? count * ranks : count;
    if (!kind->rooted || hem_rank(world) != 0)
        work.recv_count = kind->receives_all ? count * ranks : count;
    work.send = bench_allocate((work.send_count + 1) * sizeof(double));
    race.result = work.recv = bench_allocate((work.recv_count + 1) * sizeof(double));
    race.result_bytes = work.recv_count * sizeof(double);
    bench_run(&race);
    free(work.send);
    free(work.recv);
}

void bench_collectives(hem_team *world)
{
    static const operation barrier = {"barrier", barrier_by_hem, barrier_by_mpi, .rooted = false};
    static const operation kinds[] = {
        {"allreduce", allreduce_by_hem, allreduce_by_mpi, .rooted = false},
        {"bcast", bcast_by_hem, bcast_by_mpi, .rooted = true}};
    run_case(world, &barrier, 0);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (size_t bytes = 8; bytes <= 16 << 20; bytes *= 8)
            run_case(world, &kinds[i], bytes);
    bench_summarize("collectives");
}

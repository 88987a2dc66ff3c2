/* Collectives on arrays from malloc. A size is that of one rank's block. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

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

static void allgather_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_allgather(work->world, work->send, work->recv, work->count * sizeof(double)));
}

static void allgather_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Allgather(work->send, (int)work->count, MPI_DOUBLE, work->recv, (int)work->count,
                  MPI_DOUBLE, MPI_COMM_WORLD);
}

static void alltoall_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_alltoall(work->world, work->send, work->recv, work->count * sizeof(double)));
}

static void alltoall_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Alltoall(work->send, (int)work->count, MPI_DOUBLE, work->recv, (int)work->count, MPI_DOUBLE,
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
    operands work = {.world = world, .rank = hem_rank(world), .count = count};
    contest race = {.state = &work,
                    .touch = bench_touch,
                    .reset = bench_reset,
                    .hem = kind->hem,
                    .mpi = {kind->mpi}};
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
        {"bcast", bcast_by_hem, bcast_by_mpi, .rooted = true},
        {"allgather", allgather_by_hem, allgather_by_mpi, .receives_all = true},
        {"alltoall", alltoall_by_hem, alltoall_by_mpi, .sends_all = true, .receives_all = true}};
    run_case(world, &barrier, 0);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (size_t bytes = 0; (bytes = bench_next_bytes(bytes)) != 0;)
            run_case(world, &kinds[i], bench_skewed(bytes / sizeof(double)) * sizeof(double));
}

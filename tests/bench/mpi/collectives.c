/* Collectives on arrays from malloc. A size is that of one rank's block, or about its mean in the
   forms with lists, whose counts change at every call. The root is rank 0. */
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

static void reduce_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_reduce(work->world, work->send, work->recv, work->count, HEM_F64, HEM_SUM, 0));
}

static void reduce_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Reduce(work->send, work->recv, (int)work->count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
}

static void reduce_scatter_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(
        hem_reduce_scatter(work->world, work->send, work->recv, work->count, HEM_F64, HEM_SUM));
}

static void reduce_scatter_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Reduce_scatter_block(work->send, work->recv, (int)work->count, MPI_DOUBLE, MPI_SUM,
                             MPI_COMM_WORLD);
}

static void gather_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_gather(work->world, work->send, work->recv, work->count * sizeof(double), 0));
}

static void gather_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Gather(work->send, (int)work->count, MPI_DOUBLE, work->recv, (int)work->count, MPI_DOUBLE,
               0, MPI_COMM_WORLD);
}

static void scatter_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_scatter(work->world, work->send, work->recv, work->count * sizeof(double), 0));
}

static void scatter_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Scatter(work->send, (int)work->count, MPI_DOUBLE, work->recv, (int)work->count, MPI_DOUBLE,
                0, MPI_COMM_WORLD);
}

static void scan_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_scan(work->world, work->send, work->recv, work->count, HEM_F64, HEM_SUM));
}

static void scan_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Scan(work->send, work->recv, (int)work->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

enum { CYCLE = 4096, MOST_RANKS = 256 };

/* Blocks that follow one another, as hem and as MPI are told of them. */
typedef struct {
    size_t values[MOST_RANKS], bytes[MOST_RANKS], offsets[MOST_RANKS];
    int counts[MOST_RANKS], displacements[MOST_RANKS];
} blocks;

typedef struct {
    int ranks;
    unsigned call;
    unsigned cycle[CYCLE]; /* of counts, the same on every rank */
    blocks owned;          /* by each rank */
    blocks out, in;        /* of an alltoallv */
} lists;

static size_t longest_count(size_t count)
{
    return count + count / 8 + 1;
}

static void draw_cycle(lists *all, size_t count)
{
    const size_t least = count - count / 8, choices = longest_count(count) - least + 1;
    uint64_t random = 1;
    for (size_t i = 0, choice = 0; i < CYCLE; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        choice = (choice + 1 + (random >> 33) % (choices - 1)) % choices;
        all->cycle[i] = (unsigned)(least + choice);
    }
}

/* Each rank's block takes its count from a place of its own in the cycle. */
static void lay_out(const lists *all, blocks *list, int first, int step)
{
    size_t offset = 0;
    for (int rank = 0; rank < all->ranks; offset += list->values[rank++]) {
        list->values[rank] = all->cycle[(all->call + (unsigned)(first + rank * step)) % CYCLE];
        list->bytes[rank] = list->values[rank] * sizeof(double);
        list->offsets[rank] = offset * sizeof(double);
        list->counts[rank] = (int)list->values[rank];
        list->displacements[rank] = (int)offset;
    }
}

static void change_counts(const operands *work, unsigned call)
{
    enum { BY_SENDER = 37, BY_RECEIVER = 1009 };
    lists *const all = work->more;
    all->call = call;
    lay_out(all, &all->owned, 0, BY_SENDER);
    lay_out(all, &all->out, work->rank * BY_SENDER, BY_RECEIVER);
    lay_out(all, &all->in, work->rank * BY_RECEIVER, BY_SENDER);
}

static const lists *lists_of(const operands *work)
{
    return work->more;
}

static void touch_with_lists(void *state)
{
    bench_touch(state);
    change_counts(state, lists_of(state)->call + 1);
}

static void reset_with_lists(void *state)
{
    bench_reset(state);
    change_counts(state, 0);
}

static void gatherv_by_hem(void *state)
{
    const operands *const work = state;
    const blocks *const list = &lists_of(work)->owned;
    bench_check(hem_gatherv(work->world, work->send, list->bytes[work->rank], work->recv,
                            list->bytes, list->offsets, 0));
}

static void gatherv_by_mpi(void *state)
{
    const operands *const work = state;
    const blocks *const list = &lists_of(work)->owned;
    MPI_Gatherv(work->send, list->counts[work->rank], MPI_DOUBLE, work->recv, list->counts,
                list->displacements, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

static void scatterv_by_hem(void *state)
{
    const operands *const work = state;
    const blocks *const list = &lists_of(work)->owned;
    bench_check(hem_scatterv(work->world, work->send, list->bytes, list->offsets, work->recv,
                             list->bytes[work->rank], 0));
}

static void scatterv_by_mpi(void *state)
{
    const operands *const work = state;
    const blocks *const list = &lists_of(work)->owned;
    MPI_Scatterv(work->send, list->counts, list->displacements, MPI_DOUBLE, work->recv,
                 list->counts[work->rank], MPI_DOUBLE, 0, MPI_COMM_WORLD);
}

static void allgatherv_by_hem(void *state)
{
    const operands *const work = state;
    const blocks *const list = &lists_of(work)->owned;
    bench_check(hem_allgatherv(work->world, work->send, work->recv, list->bytes, list->offsets));
}

static void allgatherv_by_mpi(void *state)
{
    const operands *const work = state;
    const blocks *const list = &lists_of(work)->owned;
    MPI_Allgatherv(work->send, list->counts[work->rank], MPI_DOUBLE, work->recv, list->counts,
                   list->displacements, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void alltoallv_by_hem(void *state)
{
    const operands *const work = state;
    const blocks *const out = &lists_of(work)->out, *const in = &lists_of(work)->in;
    bench_check(hem_alltoallv(work->world, work->send, out->bytes, out->offsets, work->recv,
                              in->bytes, in->offsets));
}

static void alltoallv_by_mpi(void *state)
{
    const operands *const work = state;
    const blocks *const out = &lists_of(work)->out, *const in = &lists_of(work)->in;
    MPI_Alltoallv(work->send, out->counts, out->displacements, MPI_DOUBLE, work->recv, in->counts,
                  in->displacements, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void reduce_scatterv_by_hem(void *state)
{
    const operands *const work = state;
    bench_check(hem_reduce_scatterv(work->world, work->send, work->recv,
                                    lists_of(work)->owned.values, HEM_F64, HEM_SUM));
}

static void reduce_scatterv_by_mpi(void *state)
{
    const operands *const work = state;
    MPI_Reduce_scatter(work->send, work->recv, lists_of(work)->owned.counts, MPI_DOUBLE, MPI_SUM,
                       MPI_COMM_WORLD);
}

/* What a buffer holds. */
typedef enum { ONE, ONE_AT_ROOT, ONE_ELSEWHERE, ALL, ALL_AT_ROOT } contents;

typedef struct {
    const char *name;
    action *hem, *mpi;
    contents send, recv;
    bool has_lists;
} operation;

static size_t blocks_in(contents holds, hem_team *world)
{
    const bool root = hem_rank(world) == 0;
    if (root ? holds == ONE_ELSEWHERE : holds == ONE_AT_ROOT || holds == ALL_AT_ROOT)
        return 0;
    return holds >= ALL ? (size_t)hem_size(world) : 1;
}

static void run_case(hem_team *world, const operation *kind, size_t bytes)
{
    static lists all;
    const size_t count = bytes / sizeof(double);
    operands work = {.world = world, .rank = hem_rank(world), .count = count, .more = &all};
    contest race = {.state = &work,
                    .touch = kind->has_lists ? touch_with_lists : bench_touch,
                    .reset = kind->has_lists ? reset_with_lists : bench_reset,
                    .hem = kind->hem,
                    .mpi = {kind->mpi}};
    snprintf(race.name, sizeof race.name, "%s %zu B", kind->name, bytes);
    all.ranks = hem_size(world);
    if (!bench_wanted(race.name) || (kind->has_lists && all.ranks > MOST_RANKS))
        return;
    draw_cycle(&all, count);
    const size_t room = kind->has_lists ? longest_count(count) : count;
    work.send_count = room * blocks_in(kind->send, world);
    work.recv_count = room * blocks_in(kind->recv, world);
    work.send = bench_allocate((work.send_count + 1) * sizeof(double));
    race.result = work.recv = bench_allocate((work.recv_count + 1) * sizeof(double));
    race.result_bytes = work.recv_count * sizeof(double);
    bench_run(&race);
    free(work.send);
    free(work.recv);
}

#define BOTH(name) name##_by_hem, name##_by_mpi

void bench_collectives(hem_team *world)
{
    static const operation barrier = {"barrier", BOTH(barrier), ONE, ONE, false};
    static const operation kinds[] = {{"allreduce", BOTH(allreduce), ONE, ONE, false},
                                      {"bcast", BOTH(bcast), ONE_AT_ROOT, ONE_ELSEWHERE, false},
                                      {"allgather", BOTH(allgather), ONE, ALL, false},
                                      {"alltoall", BOTH(alltoall), ALL, ALL, false},
                                      {"reduce", BOTH(reduce), ONE, ONE_AT_ROOT, false},
                                      {"reduce-scatter", BOTH(reduce_scatter), ALL, ONE, false},
                                      {"gather", BOTH(gather), ONE, ALL_AT_ROOT, false},
                                      {"scatter", BOTH(scatter), ALL_AT_ROOT, ONE, false},
                                      {"scan", BOTH(scan), ONE, ONE, false},
                                      {"gatherv", BOTH(gatherv), ONE, ALL_AT_ROOT, true},
                                      {"scatterv", BOTH(scatterv), ALL_AT_ROOT, ONE, true},
                                      {"allgatherv", BOTH(allgatherv), ONE, ALL, true},
                                      {"alltoallv", BOTH(alltoallv), ALL, ALL, true},
                                      {"reduce-scatterv", BOTH(reduce_scatterv), ALL, ONE, true}};
    run_case(world, &barrier, 0);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (size_t bytes = 0; (bytes = bench_next_bytes(bytes)) != 0;)
            run_case(world, &kinds[i], bench_skewed(bytes / sizeof(double)) * sizeof(double));
}

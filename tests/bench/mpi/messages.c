/* Messages between ranks 0 and 1: against MPI, and through UCP against the same loop on bare UCP.
   A larger job has only the ping-pong by tag, between its first rank and its last, which are the
   likeliest to be on different hosts. */
#include "bare.h"

#include <stdio.h>
#include <stdlib.h>

enum { WINDOW = 64, WINDOW_BYTES = 32 << 20 };

static size_t bytes_of(const operands *work)
{
    return work->count * sizeof(double);
}

static void by_mpi(void *state)
{
    const operands *const work = state;
    const int count = (int)work->count;
    if (work->peer == HEM_NO_RANK)
        return;
    if (work->rank == 0)
        MPI_Send(work->send, count, MPI_DOUBLE, work->peer, 0, MPI_COMM_WORLD);
    MPI_Recv(work->recv, count, MPI_DOUBLE, work->peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (work->rank != 0)
        MPI_Send(work->send, count, MPI_DOUBLE, work->peer, 0, MPI_COMM_WORLD);
}

static void by_tag(void *state)
{
    const operands *const work = state;
    if (work->peer == HEM_NO_RANK)
        return;
    if (work->rank == 0)
        bench_check(hem_send(work->world, work->send, bytes_of(work), work->peer, 0));
    bench_check(hem_recv(work->world, work->recv, bytes_of(work), work->peer, 0, NULL));
    if (work->rank != 0)
        bench_check(hem_send(work->world, work->send, bytes_of(work), work->peer, 0));
}

static void by_plan(void *state)
{
    hem_plan *const *const plans = ((const operands *)state)->more;
    bench_check(hem_plan_run(plans[0]));
    bench_check(hem_plan_run(plans[1]));
}

static bool arrived;

static void on_message(const hem_am *message, void *state)
{
    bench_consume(state, message->payload);
    arrived = true;
}

static bool has_arrived(void *unused)
{
    (void)unused;
    return arrived;
}

static void by_am(void *state)
{
    const operands *const work = state;
    if (work->rank == 0)
        bench_check(hem_am_send(work->world, 1, 0, NULL, 0, work->send, bytes_of(work)));
    bench_check(hem_progress_until(work->world, has_arrived, NULL));
    arrived = false;
    if (work->rank == 1)
        bench_check(hem_am_send(work->world, 0, 0, NULL, 0, work->send, bytes_of(work)));
}

/* As a handler must, it reads what it has received before it answers. */
static void by_mpi_reading(void *state)
{
    operands *const work = state;
    const int peer = !work->rank, count = (int)work->count;
    if (work->rank == 0)
        MPI_Send(work->send, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(work->recv, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    bench_consume(work, work->recv);
    if (work->rank == 1)
        MPI_Send(work->send, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
}

static void swap_by_hem(const operands *work, int peer)
{
    bench_check(hem_sendrecv(work->world, work->send, bytes_of(work), peer, 0, work->recv,
                             bytes_of(work), peer, 0, NULL));
}

static void swap_by_mpi(const operands *work, int peer)
{
    MPI_Sendrecv(work->send, (int)work->count, MPI_DOUBLE, peer, 0, work->recv, (int)work->count,
                 MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void sendrecv_by_hem(void *work)
{
    swap_by_hem(work, !((const operands *)work)->rank);
}

static void sendrecv_by_mpi(void *work)
{
    swap_by_mpi(work, !((const operands *)work)->rank);
}

static void self_by_hem(void *work)
{
    swap_by_hem(work, ((const operands *)work)->rank);
}

static void self_by_mpi(void *work)
{
    swap_by_mpi(work, ((const operands *)work)->rank);
}

/* Rank 0 sends each of its blocks, and rank 1 answers the last. */
static void window_by_hem(void *state)
{
    const operands *const work = state;
    const size_t blocks = (work->send_count + work->recv_count) / work->count;
    hem_request *requests[WINDOW];
    for (size_t i = 0; i < blocks; i++)
        bench_check(work->rank == 0 ? hem_isend(work->world, work->send + i * work->count,
                                                bytes_of(work), 1, 0, &requests[i])
                                    : hem_irecv(work->world, work->recv + i * work->count,
                                                bytes_of(work), HEM_ANY_SOURCE, 0, &requests[i]));
    bench_check(hem_wait_all(requests, blocks, NULL));
    bench_check(work->rank == 0 ? hem_recv(work->world, NULL, 0, 1, 1, NULL)
                                : hem_send(work->world, NULL, 0, 0, 1));
}

static void window_by_mpi(void *state)
{
    const operands *const work = state;
    const size_t blocks = (work->send_count + work->recv_count) / work->count;
    MPI_Request requests[WINDOW];
    for (size_t i = 0; i < blocks; i++)
        if (work->rank == 0)
            MPI_Isend(work->send + i * work->count, (int)work->count, MPI_DOUBLE, 1, 0,
                      MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(work->recv + i * work->count, (int)work->count, MPI_DOUBLE, MPI_ANY_SOURCE, 0,
                      MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall((int)blocks, requests, MPI_STATUSES_IGNORE);
    if (work->rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

/* Rank 1 waits for so long before each round trip. */
static void touch_late(void *state)
{
    const double until = MPI_Wtime() + 0.005;
    while (((const operands *)state)->rank == 0 && MPI_Wtime() < until)
        continue;
    bench_touch(state);
}

typedef struct {
    const char *name;
    action *hem, *rival;
    bool on_alloc, through_ucp, late;
} form;

static void make_plans(const operands *work, hem_plan **plans)
{
    for (int sender = 0; sender < 2; sender++) {
        const bool receives = work->rank != sender;
        const hem_transfer transfer = {.peer = !work->rank,
                                       .receive = receives,
                                       .data = receives ? work->recv : work->send,
                                       .bytes = bytes_of(work)};
        bench_check(hem_message_plan(work->world, &transfer, 1, &plans[sender]));
    }
}

static double *allocate(hem_team *team, const form *kind, size_t count)
{
    void *memory = kind->on_alloc ? NULL : bench_allocate((count + 1) * sizeof(double));
    if (kind->on_alloc)
        bench_check(hem_alloc(team, count * sizeof(double), HEM_HOST, &memory));
    return memory;
}

static void release(hem_team *team, const form *kind, double *memory)
{
    if (kind->on_alloc)
        bench_check(hem_free(team, memory));
    else
        free(memory);
}

static int partner(hem_team *world)
{
    const int rank = hem_rank(world), last = hem_size(world) - 1;
    return rank == 0 || rank == last ? last - rank : HEM_NO_RANK;
}

static void run_case(hem_team *world, const form *kind, size_t count)
{
    hem_plan *plans[2] = {NULL, NULL};
    operands work = {world, hem_rank(world),        count,        count,
                     count, .peer = partner(world), .more = plans};
    contest race = {.state = &work,
                    .touch = kind->late ? touch_late : bench_touch,
                    .reset = bench_reset,
                    .hem = kind->hem,
                    .mpi = {kind->rival}};
    snprintf(race.name, sizeof race.name, "%s %zu B", kind->name, bytes_of(&work));
    if (!bench_wanted(race.name))
        return;
    if (kind->hem == window_by_hem) {
        const size_t fitting = WINDOW_BYTES / bytes_of(&work) + 1;
        const size_t all = count * (fitting < WINDOW ? fitting : WINDOW);
        work.send_count = work.rank == 0 ? all : 0;
        work.recv_count = work.rank == 0 ? 0 : all;
    }
    if (kind->through_ucp)
        bare_open(&work);
    work.send = allocate(world, kind, work.send_count);
    race.result = work.recv = allocate(world, kind, work.recv_count);
    race.result_bytes = work.recv_count * sizeof(double);
    if (kind->hem == by_am)
        work.recv_count = 0;
    if (kind->hem == by_plan)
        make_plans(&work, plans);
    bench_check(hem_am_register(world, 0, on_message, &work));
    bench_run(&race);
    for (int i = 0; i < 2; i++) {
        bench_check(hem_plan_free(plans[i]));
        release(world, kind, i ? work.send : work.recv);
    }
}

static void run_sizes(hem_team *world, const form *kind)
{
    for (size_t bytes = 0; (bytes = bench_next_bytes(bytes)) != 0;)
        run_case(world, kind, bench_skewed(bytes / sizeof(double)));
}

void bench_messages(hem_team *world, hem_team *on_ucp)
{
    static const form kinds[] = {
        {"ping-pong by tag", by_tag, by_mpi, .on_alloc = false},
        {"ping-pong by plan", by_plan, by_mpi, .on_alloc = false},
        {"ping-pong by am", by_am, by_mpi_reading, .on_alloc = false},
        {"hem_alloc ping-pong by tag", by_tag, by_mpi, .on_alloc = true},
        {"hem_alloc ping-pong by plan", by_plan, by_mpi, .on_alloc = true},
        {"hem_alloc ping-pong by am", by_am, by_mpi_reading, .on_alloc = true},
        {"sendrecv", sendrecv_by_hem, sendrecv_by_mpi, .on_alloc = false},
        {"window", window_by_hem, window_by_mpi, .on_alloc = false},
        {"bare tag", by_tag, bare_by_tag, .through_ucp = true},
        {"bare am", by_am, bare_by_am, .through_ucp = true}};
    static const form self = {"self", self_by_hem, self_by_mpi, .on_alloc = false};
    static const form late = {"after 5 ms", by_tag, by_mpi, .late = true};
    if (hem_size(world) > 2)
        run_sizes(world, &kinds[0]);
    if (hem_size(world) != 2)
        return;
    for (const form *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++)
        run_sizes(kind->through_ucp ? on_ucp : world, kind);
    for (size_t bytes = 32 << 10; bytes <= 256 << 10; bytes *= 2)
        run_case(world, &self, bench_skewed(bytes / sizeof(double)));
    run_case(world, &late, 1);
    bare_close();
}

/* Round trips between ranks 0 and 1: by plan and by tag against MPI, and by tag and by active
   message against the same loop on bare UCP. */
#include "bare.h"

#include <stdio.h>
#include <stdlib.h>

static size_t bytes_of(const operands *work)
{
    return work->count * sizeof(double);
}

static void by_mpi(void *state)
{
    const operands *const work = state;
    const int peer = !work->rank, count = (int)work->count;
    if (work->rank == 0)
        MPI_Send(work->send, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
    MPI_Recv(work->recv, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (work->rank == 1)
        MPI_Send(work->send, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
}

static void by_tag(void *state)
{
    const operands *const work = state;
    if (work->rank == 0)
        bench_check(hem_send(work->world, work->send, bytes_of(work), 1, 0));
    bench_check(hem_recv(work->world, work->recv, bytes_of(work), !work->rank, 0, NULL));
    if (work->rank == 1)
        bench_check(hem_send(work->world, work->send, bytes_of(work), 0, 0));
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

typedef struct {
    const char *name;
    action *hem, *rival;
} form;

static void make_plans(operands *work, hem_plan **plans)
{
    bench_check(hem_alloc(work->world, bytes_of(work), HEM_HOST, (void **)&work->send));
    bench_check(hem_alloc(work->world, bytes_of(work), HEM_HOST, (void **)&work->recv));
    for (int sender = 0; sender < 2; sender++) {
        const bool receives = work->rank != sender;
        const hem_transfer transfer = {.peer = !work->rank,
                                       .receive = receives,
                                       .data = receives ? work->recv : work->send,
                                       .bytes = bytes_of(work)};
        bench_check(hem_message_plan(work->world, &transfer, 1, &plans[sender]));
    }
}

static void run_case(hem_team *world, const form *kind, size_t count)
{
    hem_plan *plans[2];
    operands work = {world, hem_rank(world), count, count, count, .more = plans};
    contest race = {.state = &work,
                    .touch = bench_touch,
                    .reset = bench_reset,
                    .hem = kind->hem,
                    .mpi = {kind->rival},
                    .result_bytes = bytes_of(&work)};
    snprintf(race.name, sizeof race.name, "%s %zu B", kind->name, bytes_of(&work));
    if (!bench_wanted(race.name))
        return;
    if (kind->hem == by_am)
        work.recv_count = 0;
    if (kind->rival != by_mpi)
        bare_open(&work);
    if (kind->hem == by_plan) {
        make_plans(&work, plans);
    } else {
        work.send = bench_allocate(bytes_of(&work));
        work.recv = bench_allocate(bytes_of(&work));
    }
    bench_check(hem_am_register(world, 0, on_message, &work));
    race.result = work.recv;
    bench_run(&race);
    for (int i = 0; i < 2; i++) {
        if (kind->hem == by_plan) {
            bench_check(hem_plan_free(plans[i]));
            bench_check(hem_free(world, i ? work.send : work.recv));
        } else {
            free(i ? work.send : work.recv);
        }
    }
}

void bench_messages(hem_team *world)
{
    static const form kinds[] = {{"plan ping-pong", by_plan, by_mpi},
                                 {"tag ping-pong", by_tag, by_mpi},
                                 {"bare tag", by_tag, bare_by_tag},
                                 {"bare am", by_am, bare_by_am}};
    for (size_t i = 0; hem_size(world) == 2 && i < sizeof kinds / sizeof *kinds; i++)
        for (size_t bytes = 0; (bytes = bench_next_bytes(bytes)) != 0;)
            run_case(world, &kinds[i], bench_skewed(bytes / sizeof(double)));
    bare_close();
}

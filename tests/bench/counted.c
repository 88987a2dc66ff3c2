/* Small operations on two ranks, of which rank 0 runs under callgrind and dumps a count for each.
   It comes late every time, so that it need not wait; the least count of many is then exact. On
   more ranks only messages are counted, once rank 0 has had some from all the others. */
#include <hem.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

enum { TRIES = 40, SIDE = 4, GREETINGS = 4, LATE_MICROSECONDS = 500 };
/* A pipe that all ranks share. Rank 1 writes a byte for each message that it has sent. */
enum { SENT_FD = 3 };

static hem_team *world;

static void check(hem_status status)
{
    if (status == HEM_OK)
        return;
    fprintf(stderr, "%s\n", hem_last_error());
    exit(1);
}

static void check_pipe(ssize_t bytes)
{
    if (bytes == 1)
        return;
    perror("the pipe from rank 1");
    exit(1);
}

static void come_late(void)
{
    if (hem_rank(world) == 0)
        usleep(LATE_MICROSECONDS);
}

/* One receive that waited would take in the later messages too, and so change all later counts. */
static void await_sent(void)
{
    check_pipe(read(SENT_FD, &(char){0}, 1));
}

#define COUNT(name, before, call)                                                                  \
    for (int i = 0; i < TRIES; i++) {                                                              \
        before();                                                                                  \
        CALLGRIND_TOGGLE_COLLECT;                                                                  \
        const hem_status status = call;                                                            \
        CALLGRIND_TOGGLE_COLLECT;                                                                  \
        CALLGRIND_DUMP_STATS_AT(name);                                                             \
        check(status);                                                                             \
    }

static hem_plan *make_halo(double *cells)
{
    const hem_grid_options options = {.ndims = 2, .cells = {2L * SIDE, SIDE}, .ranks = {2, 1}};
    hem_grid *grid;
    check(hem_grid_create(world, &options, &grid));
    const hem_field field = {.grid = grid, .data = cells, .type = HEM_F64, .ghost = {{1, 1}}};
    hem_plan *plan;
    check(hem_halo_plan(world, &field, 1, &plan));
    return plan;
}

static hem_status post_and_wait(double *value)
{
    hem_request *request;
    check(hem_irecv(world, value, sizeof *value, 1, 0, &request));
    return hem_wait(&request, NULL);
}

static void count_messages(void)
{
    static double value;
    COUNT("send", come_late, hem_send(world, &value, sizeof value, 1, 0))
    COUNT("recv", await_sent, hem_recv(world, &value, sizeof value, 1, 0, NULL))
    COUNT("irecv+wait", await_sent, post_and_wait(&value))
}

static void serve_messages(void)
{
    double value;
    for (int i = 0; i < TRIES; i++)
        check(hem_recv(world, &value, sizeof value, 0, 0, NULL));
    for (int i = 0; i < 2 * TRIES; i++) {
        check(hem_send(world, &value, sizeof value, 0, 0));
        check_pipe(write(SENT_FD, "", 1));
    }
}

static void count_collectives(void)
{
    static double in[2], out[2], cells[(SIDE + 2) * SIDE];
    hem_plan *const halo = make_halo(cells);
    COUNT("barrier", come_late, hem_barrier(world))
    COUNT("allreduce", come_late, hem_allreduce(world, in, out, 1, HEM_F64, HEM_SUM))
    COUNT("bcast-root", come_late, hem_bcast(world, in, sizeof *in, 0))
    COUNT("bcast-leaf", come_late, hem_bcast(world, in, sizeof *in, 1))
    COUNT("allgather", come_late, hem_allgather(world, in, out, sizeof *in))
    COUNT("halo", come_late, hem_plan_run(halo))
}

/* Enough for every channel to get its lane. */
static void meet_all(void)
{
    const int rank = hem_rank(world);
    for (int round = 0; round < GREETINGS; round++)
        for (int peer = 1; peer < hem_size(world); peer++)
            if (rank == 0 || rank == peer)
                check(hem_sendrecv(world, NULL, 0, peer - rank, 0, NULL, 0, peer - rank, 0, NULL));
}

int main(void)
{
    check(hem_init(NULL, &world));
    meet_all();
    CALLGRIND_START_INSTRUMENTATION;
    if (hem_size(world) == 2)
        count_collectives();
    if (hem_rank(world) == 0)
        count_messages();
    else if (hem_rank(world) == 1)
        serve_messages();
    CALLGRIND_STOP_INSTRUMENTATION;
    check(hem_finalize(world));
    return 0;
}

/* Work that might grow with the square of its amount, on two ranks of which rank 0 runs under
   callgrind. Each scene dumps counts for one amount and for ten times that. It does so several
   times, since a keepalive or a late peer adds to a count. */
#include <dlfcn.h>
#include <hem.h>
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/callgrind.h>

enum { MOST = 10000, MESSAGES = 100, TRIES = 4 };

static hem_team *world;
static int rank;
static hem_request *requests[MOST];

static void check(hem_status status)
{
    if (status == HEM_OK || status == HEM_ERR_CANCELED)
        return;
    fprintf(stderr, "%s\n", hem_last_error());
    exit(1);
}

#define COUNTED(work)                                                                              \
    do {                                                                                           \
        CALLGRIND_TOGGLE_COLLECT;                                                                  \
        work;                                                                                      \
        CALLGRIND_TOGGLE_COLLECT;                                                                  \
    } while (0)

static void team_free(int count)
{
    hem_team *team;
    check(hem_team_dup(world, &team));
    for (int i = 0; rank == 1 && i < 2 * count; i++)
        check(hem_send(i < count ? world : team, NULL, 0, 0, (uint32_t)i));
    check(hem_barrier(world));
    if (rank == 0)
        check(hem_probe(team, 1, (uint32_t)(2 * count - 1), NULL));
    COUNTED(check(hem_team_free(team)));
    for (int i = 0; rank == 0 && i < count; i++)
        check(hem_recv(world, NULL, 0, 1, HEM_ANY_TAG, NULL));
}

static void keep_left(void *out, const void *left, const void *right, size_t count, void *arg)
{
    (void)right, (void)arg;
    for (size_t i = 0; i < count; i++)
        ((char *)out)[i] = ((const char *)left)[i];
}

static void op_free(int count)
{
    static hem_op ops[MOST];
    for (int i = 0; i < count; i++)
        check(hem_op_create(world, keep_left, NULL, 1, false, &ops[i]));
    COUNTED(while (count-- > 0) check(hem_op_free(world, ops[count])));
}

static void post(int count, int source, uint32_t tag)
{
    for (int i = 0; i < count; i++)
        check(hem_irecv(world, NULL, 0, source, tag, &requests[i]));
}

static void cancel(int count)
{
    while (count-- > 0) {
        check(hem_cancel(requests[count]));
        check(hem_wait(&requests[count], NULL));
        check(hem_progress(world));
    }
}

static void cancel_in_reverse(int count)
{
    post(count, !rank, 1);
    COUNTED(cancel(count));
}

/* A fixed number of messages to this rank itself, so that nothing is waited for. */
static void match(void)
{
    for (int i = 0; i < MESSAGES; i++)
        check(hem_sendrecv(world, NULL, 0, rank, 0, NULL, 0, rank, 0, NULL));
}

static void match_beside_wildcards(int count)
{
    post(count, HEM_ANY_SOURCE, 1);
    match();
    COUNTED(match());
    cancel(count);
}

static bool counts_ucx;

/* Stands before UCX's, in which messages are matched. */
unsigned ucp_worker_progress(void *worker);
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*real)(void *worker);
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "ucp_worker_progress");
    if (!counts_ucx)
        return real(worker);
    unsigned events;
    COUNTED(events = real(worker));
    return events;
}

/* The plans' receives stay posted. Each poll also visits every started plan, which is left out. */
static void match_beside_plans(int count)
{
    static hem_plan *plans[MOST];
    count /= 20;
    hem_grid *grid;
    check(hem_grid_create(world, &(hem_grid_options){.ndims = 1, .cells = {2}}, &grid));
    static char cells[MOST][3];
    for (int i = 0; i < count; i++) {
        const hem_field field = {.grid = grid, .data = cells[i], .type = HEM_U8, .ghost = {{1, 1}}};
        check(hem_halo_plan(world, &field, 1, &plans[i]));
    }
    for (int i = 0; rank == 0 && i < count; i++)
        check(hem_plan_start(plans[i]));
    match();
    counts_ucx = true;
    match();
    counts_ucx = false;
    check(hem_barrier(world));
    for (int i = 0; i < count; i++)
        check(rank == 0 ? hem_plan_wait(plans[i]) : hem_plan_run(plans[i]));
}

static void run(const char *name, void (*scene)(int count))
{
    for (int i = 0; i < 2 * TRIES; i++) {
        scene(i % 2 ? MOST : MOST / 10);
        CALLGRIND_DUMP_STATS_AT(name);
        check(hem_barrier(world));
    }
}

int main(void)
{
    check(hem_init(&(hem_options){.lane = HEM_LANE_TAG}, &world));
    rank = hem_rank(world);
    CALLGRIND_START_INSTRUMENTATION;
    run("team-free", team_free);
    run("op-free", op_free);
    run("cancel-in-reverse", cancel_in_reverse);
    run("match-beside-wildcards", match_beside_wildcards);
    run("match-beside-plans", match_beside_plans);
    CALLGRIND_STOP_INSTRUMENTATION;
    check(hem_finalize(world));
    return 0;
}

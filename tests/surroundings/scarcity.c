/* Each allocation of hem's fails in turn on the last rank: once, or with all that follow it.
   Usage: scarcity once|lasting [SCENE...]
   The launcher's world stays whole, and compares what the ranks saw in the world under test. */
#include "support/allocations.h"

#include <hem.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 8, LONG_BYTES = 1 << 17, MOST_RANKS = 8 };

/* A set-up call fails on all ranks or on none; a collective leaves no rank waiting. */
typedef enum { SETUP, COLLECTIVE, LOCAL } call_kind;

typedef struct {
    const char *name;
    hem_status (*prepare)(void), (*act)(void);
    call_kind kind;
} scene;

static hem_team *judges, *world, *part;
static hem_grid *grid, *other_grid;
static hem_plan *plan;
static int rank, size, next, previous;
static double cells[(CELLS + 2) * (CELLS + 2)], other_cells[CELLS * CELLS];
static char sent[LONG_BYTES], received[LONG_BYTES];
static const char *scene_name = "";
static size_t turn;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const hem_status status_ = (call);                                                         \
        if (status_ != HEM_OK)                                                                     \
            return status_;                                                                        \
    } while (0)

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d, allocation %zu of %s: %s; last error: %s\n", rank, turn, scene_name,
            what, hem_last_error());
    _Exit(EXIT_FAILURE);
}

static hem_status init(void)
{
    return hem_init(&(hem_options){.timeout = 20}, &world);
}

static hem_status finalize(void)
{
    hem_team *const ending = world;
    world = NULL;
    return hem_finalize(ending);
}

/* From three ranks up the members are unevenly spaced, and need a list. */
static hem_status split(void)
{
    return hem_team_split(world, 0, rank == 1 ? -1 : rank, &part);
}

static hem_status split_and_use(void)
{
    TRY(split());
    return hem_barrier(part);
}

static hem_status free_team(void)
{
    return hem_team_free(part);
}

static hem_status make_grid(void)
{
    const hem_grid_options options = {
        .ndims = 2, .cells = {CELLS, CELLS}, .periodic = {true, true}, .ranks = {size, 1}};
    return hem_grid_create(world, &options, &grid);
}

static hem_status make_own_grid(void)
{
    const hem_box columns = {.start = {0, rank}, .count = {CELLS, 1}};
    const hem_grid_options options = {
        .ndims = 2, .cells = {CELLS, CELLS}, .periodic = {true, true}, .owned = &columns};
    return hem_grid_create(world, &options, &other_grid);
}

static hem_status make_both_grids(void)
{
    TRY(make_grid());
    return make_own_grid();
}

static hem_status make_id_grid(void)
{
    const int64_t owned[] = {rank, 100 + rank, 200 + rank};
    const int64_t needed[] = {200 + next, next, previous, rank};
    const hem_id_grid_options options = {
        .owned = owned, .owned_count = 3, .needed = needed, .needed_count = 4};
    return hem_id_grid_create(world, &options, &grid);
}

static hem_status make_line(void)
{
    return hem_grid_team(grid, 0, &part);
}

static hem_field ghosted(void)
{
    return (hem_field){
        .grid = grid, .data = cells, .type = HEM_F64, .ghost = {{1, 1}, {1, 1}}, .corners = true};
}

static hem_status plan_halo(void)
{
    return hem_halo_plan(world, (hem_field[]){ghosted()}, 1, &plan);
}

static hem_status plan_reverse(void)
{
    return hem_reverse_plan(world, (hem_field[]){ghosted()}, 1, HEM_SUM, true, &plan);
}

static hem_status plan_ids(void)
{
    return hem_halo_plan(world, &(hem_field){.grid = grid, .data = cells, .type = HEM_F64}, 1,
                         &plan);
}

static hem_status plan_redistribution(void)
{
    const hem_field to = {.grid = other_grid, .data = other_cells, .type = HEM_F64};
    return hem_redistribute_plan(world, (hem_field[]){ghosted()}, &to, 1, HEM_REPLACE, &plan);
}

static hem_status plan_messages(void)
{
    const hem_transfer ring[] = {
        {.peer = next, .data = sent, .bytes = LONG_BYTES},
        {.peer = previous, .receive = true, .data = received, .bytes = LONG_BYTES}};
    return hem_message_plan(world, ring, 2, &plan);
}

static hem_status plan_collective(void)
{
    const size_t counts[MOST_RANKS] = {3, 1, 4, 1, 5, 9, 2, 6};
    const hem_collective gather = {
        .kind = HEM_ALLGATHERV, .send = sent, .recv = received, .recv_counts = counts};
    return hem_collective_plan(world, &gather, &plan);
}

static hem_status reduce(void)
{
    int32_t ranks = 1;
    double sum;
    TRY(hem_allreduce(world, &ranks, &ranks, 1, HEM_I32, HEM_SUM));
    TRY(hem_sum_exact(world, &(double){1}, 1, &sum));
    require(ranks == size && sum == size, "a wrong sum");
    return HEM_OK;
}

static hem_status send_tagged(void)
{
    hem_request *requests[2];
    int heard = -1, own = -1;
    TRY(hem_send(world, &rank, sizeof rank, rank, 1));
    TRY(hem_irecv(world, received, LONG_BYTES, previous, 0, &requests[0]));
    TRY(hem_isend(world, sent, LONG_BYTES, next, 0, &requests[1]));
    TRY(hem_wait_all(requests, 2, NULL));
    TRY(hem_sendrecv(world, &rank, sizeof rank, next, 2, &heard, sizeof heard, previous, 2, NULL));
    TRY(hem_recv(world, &own, sizeof own, rank, 1, NULL));
    require(heard == previous && own == rank, "a wrong message");
    return HEM_OK;
}

static void count_bytes(const hem_am *message, void *total)
{
    *(size_t *)total += message->payload_bytes;
}

static bool has_all(void *total)
{
    return *(size_t *)total == LONG_BYTES + 8;
}

/* The first message comes before its handler, and has to be kept. */
static hem_status send_active(void)
{
    static size_t total;
    total = 0;
    TRY(hem_am_send(world, next, 0, NULL, 0, sent, 8));
    TRY(hem_barrier(world));
    TRY(hem_am_register(world, 0, count_bytes, &total));
    TRY(hem_am_send(world, next, 0, sent, 16, sent, LONG_BYTES));
    return hem_progress_until(world, has_all, &total);
}

static const scene scenes[] = {{"init", NULL, init, SETUP},
                               {"split", NULL, split, SETUP},
                               {"free", split_and_use, free_team, SETUP},
                               {"grid", NULL, make_grid, SETUP},
                               {"own-grid", NULL, make_own_grid, SETUP},
                               {"id-grid", NULL, make_id_grid, SETUP},
                               {"line", make_grid, make_line, SETUP},
                               {"halo", make_grid, plan_halo, SETUP},
                               {"reverse", make_grid, plan_reverse, SETUP},
                               {"id-halo", make_id_grid, plan_ids, SETUP},
                               {"redistribute", make_both_grids, plan_redistribution, SETUP},
                               {"message-plan", NULL, plan_messages, SETUP},
                               {"collective-plan", NULL, plan_collective, SETUP},
                               {"collective", NULL, reduce, COLLECTIVE},
                               {"tagged", NULL, send_tagged, LOCAL},
                               {"active", NULL, send_active, LOCAL},
                               {"finalize", split_and_use, finalize, SETUP}};

/* A rank that fails on its own knows that others wait for it, and ends their wait. */
static hem_status act_in_need(const scene *play, bool lasting, bool *struck)
{
    if (rank == size - 1) {
        failing_allocation = allocations + turn;
        failures_last = lasting;
    }
    const hem_status status = play->act();
    *struck = rank == size - 1 && allocations >= failing_allocation;
    failing_allocation = 0;
    failures_last = false;
    if (status != HEM_OK && play->kind == LOCAL)
        hem_abort(world, hem_last_error());
    return status;
}

/* Returns whether there was such an allocation. */
static bool play_turn(const scene *play, bool lasting, bool *whole)
{
    if (play->act != init) {
        require(init() == HEM_OK, "no world");
        require(!play->prepare || play->prepare() == HEM_OK, "cannot prepare");
    }
    /* No rank may still be in an earlier call when the world breaks. */
    require(hem_barrier(judges) == HEM_OK, "no start");
    bool struck;
    plan = NULL;
    const hem_status status = act_in_need(play, lasting, &struck);
    require(status == HEM_OK || strstr(hem_last_error(), " memory for "), "the cause is not named");
    require(status == HEM_OK || status == HEM_ERR_MEMORY || play->kind == LOCAL, "a wrong status");
    if (status == HEM_OK && plan)
        require(hem_plan_run(plan) == HEM_OK, "the plan does not run");
    *whole = world && hem_barrier(world) == HEM_OK;
    int32_t counts[] = {struck, status != HEM_OK};
    require(hem_allreduce(judges, counts, counts, 2, HEM_I32, HEM_SUM) == HEM_OK, "no verdict");
    require(counts[0] || !counts[1], "it failed with all its memory");
    require(play->kind != SETUP || counts[1] % size == 0, "it failed on some ranks only");
    return counts[0];
}

/* Every turn has a new world, so that no cache or spare room hides an allocation. */
static void play_scene(const scene *play, bool lasting)
{
    const long live = live_allocations;
    scene_name = play->name;
    turn = 0;
    for (bool more = true, whole; more;) {
        turn++;
        more = play_turn(play, lasting, &whole);
        if (world)
            require(finalize() == HEM_OK || !whole, "a whole world does not end");
        require(live_allocations == live, "a leak");
    }
    if (rank == 0)
        printf("%s %zu\n", play->name, turn - 1);
}

int main(int argc, char **argv)
{
    require(argc > 1 && hem_init(NULL, &judges) == HEM_OK, "cannot start");
    rank = hem_rank(judges);
    size = hem_size(judges);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    /* What the verdicts allocate comes before the counting. */
    int32_t counts[2] = {0};
    require(size <= MOST_RANKS && hem_barrier(judges) == HEM_OK &&
                hem_allreduce(judges, counts, counts, 2, HEM_I32, HEM_SUM) == HEM_OK,
            "cannot judge");
    for (const scene *play = scenes; play < scenes + sizeof scenes / sizeof *scenes; play++) {
        bool chosen = argc == 2;
        for (int i = 2; i < argc; i++)
            chosen |= strcmp(argv[i], play->name) == 0;
        if (chosen)
            play_scene(play, strcmp(argv[1], "lasting") == 0);
    }
    require(hem_finalize(judges) == HEM_OK && live_allocations == 0, "a leak at the end");
    return EXIT_SUCCESS;
}

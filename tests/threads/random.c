/* Seeded random calls from several threads. Workers make collective calls, each on a team of its
   own. A meddler makes local calls on all those teams meanwhile, and frees what the workers drop,
   as a garbage collector would. TEST_SEED picks another sequence. */
#include <sched.h>
#include <stdlib.h>

#include "crew.h"
#include "support/job.h"

enum { WORKERS = 3, MEDDLER = WORKERS, MOST_VALUES = 3000, CELLS = 4 };

static hem_team *teams[WORKERS];
static hem_plan *_Atomic dropped_plans[WORKERS];
static hem_grid *_Atomic dropped_grids[WORKERS];
static atomic_int working;

typedef struct {
    int thread, step;
    uint64_t dice; /* the same on all ranks */
    hem_team *team;
    int64_t out[MOST_VALUES], in[MOST_VALUES];
} worker;

static int64_t value_of(const worker *self, int rank, size_t i)
{
    return (int64_t)i + self->step * 31L + self->thread * 1009L + rank;
}

static size_t fill(worker *self)
{
    const size_t count = 1 + (size_t)draw(&self->dice, draw(&self->dice, 2) ? 4 : MOST_VALUES);
    for (size_t i = 0; i < count; i++)
        self->out[i] = value_of(self, my_rank, i);
    return count;
}

static void add(void *out, const void *left, const void *right, size_t count, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < count; i++)
        ((int64_t *)out)[i] = ((const int64_t *)left)[i] + ((const int64_t *)right)[i];
}

static void sum_by(worker *self, hem_team *team, hem_op op)
{
    const size_t count = fill(self);
    MUST(hem_allreduce(team, self->out, self->in, count, HEM_I64, op));
    for (size_t i = 0; i < count; i++)
        EXPECT(self->in[i] ==
               world_size * value_of(self, 0, i) + world_size * (world_size - 1) / 2);
}

static void sum(worker *self)
{
    sum_by(self, self->team, HEM_SUM);
}

static void sum_by_own_operator(worker *self)
{
    hem_op op;
    MUST(hem_op_create(self->team, add, NULL, sizeof(int64_t), true, &op));
    sum_by(self, self->team, op);
    MUST(hem_op_free(self->team, op));
}

static void pass_message(worker *self)
{
    const size_t count = fill(self), bytes = count * sizeof(int64_t);
    hem_request *requests[2];
    MUST(hem_irecv(self->team, self->in, bytes, previous_rank, 0, &requests[0]));
    MUST(hem_isend(self->team, self->out, bytes, next_rank, 0, &requests[1]));
    for (size_t index = 0; index < COUNT(requests);)
        MUST(hem_wait_any(requests, COUNT(requests), &index, NULL));
    EXPECT(self->in[count - 1] == value_of(self, previous_rank, count - 1));
}

static void put(worker *self)
{
    int64_t *word = NULL;
    MUST(hem_alloc(self->team, sizeof *word, HEM_HOST, (void **)&word));
    MUST(hem_put(self->team, word, next_rank, 0, &(int64_t){value_of(self, my_rank, 0)}, 8));
    MUST(hem_flush(self->team, next_rank));
    MUST(hem_barrier(self->team));
    EXPECT(*word == value_of(self, previous_rank, 0));
    MUST(hem_free(self->team, word));
}

static hem_grid *make_ring(hem_team *team)
{
    const hem_grid_options ring = {
        .ndims = 1, .cells = {(int64_t)CELLS * world_size}, .periodic = {true}};
    hem_grid *grid = NULL;
    MUST(hem_grid_create(team, &ring, &grid));
    return grid;
}

/* The meddler may free the plan and the grid before, while or after their team is freed. */
static void halo_in_a_new_team(worker *self)
{
    hem_team *part = NULL;
    hem_plan *plan = NULL;
    int64_t cells[CELLS + 2] = {[CELLS] = value_of(self, my_rank, 0)};
    MUST(hem_team_dup(self->team, &part));
    hem_grid *const grid = make_ring(part);
    const hem_field field = {.grid = grid, .data = cells, .type = HEM_I64, .ghost = {{1, 1}}};
    MUST(hem_halo_plan(part, &field, 1, &plan));
    MUST(hem_grid_free(atomic_exchange(&dropped_grids[self->thread], grid)));
    MUST(hem_plan_start(plan));
    sum_by(self, part, HEM_SUM);
    MUST(hem_plan_wait(plan));
    EXPECT(cells[0] == value_of(self, previous_rank, 0));
    MUST(hem_plan_free(atomic_exchange(&dropped_plans[self->thread], plan)));
    MUST(hem_team_free(part));
}

static void ask_for_an_algorithm(hem_team *team, uint64_t *dice)
{
    const hem_collective other = {.kind = (hem_collective_kind)(HEM_BARRIER + draw(dice, 11)),
                                  .count = (size_t)draw(dice, MOST_VALUES),
                                  .type = HEM_I16,
                                  .op = HEM_MAX};
    MUST(hem_collective_algorithm(team, &other, &(hem_algorithm){HEM_ALGORITHM_AUTO}));
}

static void meddle(uint64_t *dice)
{
    const int victim = draw(dice, WORKERS);
    hem_team *const team = teams[victim];
    hem_request *request;
    hem_op op;
    bool found = true;
    switch (draw(dice, 8)) {
    case 0:
        MUST(hem_plan_free(atomic_exchange(&dropped_plans[victim], NULL)));
        MUST(hem_grid_free(atomic_exchange(&dropped_grids[victim], NULL)));
        break;
    case 1:
        MUST(hem_op_create(team, add, NULL, 1 + (size_t)draw(dice, 64), false, &op));
        MUST(hem_op_free(team, op));
        break;
    case 2:
        MUST(hem_irecv(team, NULL, 0, HEM_ANY_SOURCE, 1, &request));
        MUST(hem_cancel(request));
        EXPECT(hem_wait(&request, NULL) == HEM_ERR_CANCELED);
        break;
    case 3:
        MUST(hem_iprobe(team, HEM_ANY_SOURCE, 1, &found, NULL));
        EXPECT(!found);
        MUST(hem_flush(team, HEM_ALL_RANKS));
        break;
    case 4:
        MUST(hem_path_to(team, next_rank, &(hem_path){0}));
        MUST(hem_am_register(team, 0, NULL, NULL));
        break;
    default:
        ask_for_an_algorithm(team, dice);
    }
}

static void play(int thread, void *seed)
{
    static void (*const steps[])(worker *) = {sum,          sum, sum_by_own_operator,
                                              pass_message, put, halo_in_a_new_team};
    worker self = {.thread = thread, .dice = *(const uint64_t *)seed * 8 + (uint64_t)thread};
    if (thread == MEDDLER) {
        for (; working > 0; sched_yield())
            meddle(&self.dice);
        return;
    }
    self.team = teams[thread];
    for (; self.step < 40 + scaled(200); self.step++)
        steps[draw(&self.dice, COUNT(steps))](&self);
    working--;
}

START_TEST(random_calls)
{
    const char *const given = getenv("TEST_SEED");
    uint64_t seed = given ? strtoull(given, NULL, 10) : 1;
    for (int i = 0; i < WORKERS; i++)
        ASSERT_OK(hem_team_dup(world, &teams[i]));
    working = WORKERS;
    crew_run(WORKERS + 1, play, &seed);
    for (int i = 0; i < WORKERS; i++)
        ASSERT_OK(hem_team_free(teams[i]));
}

/* ---- A free that meets another thread's waiting call. Rank 0 has that thread. ---------------- */

static hem_team *shared_team;
static hem_plan *shared_plan;
static hem_grid *shared_grid;
static atomic_bool is_waiting;
static _Thread_local bool is_the_waiter;

static void notice_waiting(void *unused)
{
    (void)unused;
    if (is_the_waiter)
        is_waiting = true;
}

static hem_status start_and_wait(void)
{
    MUST(hem_plan_start(shared_plan));
    return hem_plan_wait(shared_plan);
}

static hem_status run(void)
{
    return hem_plan_run(shared_plan);
}

static hem_status pass_nothing(void)
{
    return my_rank == 0 ? hem_recv(shared_team, NULL, 0, 1, 0, NULL)
                        : hem_send(shared_team, NULL, 0, my_rank == 1 ? 0 : HEM_NO_RANK, 0);
}

static hem_status make_plan(void)
{
    static int64_t cells[CELLS + 2];
    const hem_field field = {
        .grid = shared_grid, .data = cells, .type = HEM_I64, .ghost = {{1, 1}}};
    return hem_halo_plan(shared_team, &field, 1, &shared_plan);
}

typedef hem_status waiting_call(void);

/* The other ranks make the call only afterwards. */
static void wait_or_free(int thread, void *arg)
{
    waiting_call *const call = *(waiting_call **)arg;
    if (thread == 1) {
        is_the_waiter = true;
        MUST(call());
        return;
    }
    SLEEP_UNTIL(my_rank != 0 || is_waiting);
    if (call == make_plan) {
        MUST(hem_grid_free(my_rank == 0 ? shared_grid : NULL));
        MUST(hem_barrier(world));
    } else {
        EXPECT(hem_team_free(shared_team) == HEM_ERR_ARGUMENT);
        EXPECT(strstr(hem_last_error(), "another thread is in a call on the team"));
    }
    if (my_rank != 0)
        MUST(call());
}

static int gather(const void *mine, void *all, size_t bytes, void *team)
{
    return hem_allgather(team, mine, all, bytes) != HEM_OK;
}

START_TEST(nothing_is_freed_under_a_waiting_thread)
{
    const hem_options options = {.rank = my_rank,
                                 .size = world_size,
                                 .allgather = gather,
                                 .allgather_arg = world,
                                 .idle = notice_waiting};
    waiting_call *calls[] = {make_plan, start_and_wait, run, pass_nothing};
    hem_team *watched = NULL;
    ASSERT_OK(hem_init(&options, &watched));
    ASSERT_OK(hem_team_dup(watched, &shared_team));
    shared_grid = make_ring(shared_team);
    for (size_t i = 0; i < COUNT(calls); i++) {
        is_waiting = false;
        crew_run(my_rank == 0 ? 2 : 1, wait_or_free, &calls[i]);
    }
    ASSERT_OK(hem_team_free(shared_team));
    ASSERT_OK(hem_finalize(watched));
}

int main(void)
{
    setenv("HEM_THREADS", "1", true);
    Suite *const suite = JOB_SUITE("random", random_calls, nothing_is_freed_under_a_waiting_thread);
    return job_run(&suite, 1);
}

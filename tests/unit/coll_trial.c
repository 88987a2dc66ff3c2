#include "coll_trial.h"

#include "rules.h"

#include <ucontext.h>

enum { STEPS_AT_ONCE = 32, STACK_BYTES = 64 << 10 };

int machine_node(const machine *ranks, int rank)
{
    switch (ranks->layout) {
    case EQUAL_BLOCKS:
        return rank / ranks->width;
    case UNEVEN_BLOCKS: /* of 1, width and 2 * width - 1 ranks in turn */
        return rank / (3 * ranks->width) * 3 + (rank % (3 * ranks->width) > 0) +
               (rank % (3 * ranks->width) > ranks->width);
    case ROUND_ROBIN:
        return rank % ranks->width;
    case UNEVEN_ROUNDS: /* a third of the nodes is full after half the ranks, another after 5/6 */
        return rank %
               ((ranks->width * (1 + (rank < ranks->size / 2) + (rank < ranks->size * 5 / 6)) + 2) /
                3);
    case RANK_PER_NODE:
        return rank;
    default:
        return 0;
    }
}

/* Real nodes' names are in no order. */
static uint64_t node_name(const void *ranks, int rank)
{
    return mix(0, (uint64_t)machine_node(ranks, rank));
}

static hem_locality locality_of(const void *ranks, int rank)
{
    return ((const machine *)ranks)->cores[rank].locality;
}

machine machine_make(int size, layout shape, int width)
{
    return (machine){size, shape, width, replay_allocate((size_t)size * sizeof(hem_nodes)),
                     replay_allocate((size_t)size * sizeof(machine_core))};
}

void machine_release(machine *ranks)
{
    for (int node = 0; node < ranks->size; node++)
        hem_nodes_release(&ranks->surveys[node]);
    free(ranks->surveys);
    free(ranks->cores);
}

static const hem_nodes *survey(const machine *ranks, int rank)
{
    hem_nodes *const nodes = &ranks->surveys[machine_node(ranks, rank)];
    if (!nodes->node_of &&
        hem_nodes_survey(nodes, rank, ranks->size, node_name, locality_of, ranks) != HEM_OK)
        abort();
    return nodes;
}

typedef struct {
    hem_shape shape;
    hem_coll coll;
    char *buffers[HEM_COLL_BUFFERS];
    buffer_limit limits[HEM_COLL_BUFFERS];
    ucontext_t *maker; /* where a lazy rank's algorithm has got to; its stack follows */
    bool made;
} actor;

/* The trial that is being played. */
static struct {
    replay_rank *ranks;
    actor *actors, *making;
    ucontext_t player;
    outcome result;
} stage;

static void report(const char *problem)
{
    if (!stage.result.played.problem)
        stage.result.played.problem = problem;
}

static void read_call(const trial *test, int rank, const arguments *given, actor *self,
                      hem_schedule *schedule)
{
    static hem_net net;
    static char two_buffers[2];
    hem_own_operator own = {HEM_FIRST_USER_OP, oracle_reducer(test->op)};
    hem_operators operators = {.own = {.at = &own, .count = 1}};
    net.options.algorithm = test->forced;
    const hem_team team = {
        .net = &net, .rank = rank, .size = test->machine->size, .operators = &operators};
    hem_collective call = given->call;
    call.op = HEM_FIRST_USER_OP;
    call.recv = two_buffers;
    call.send = two_buffers + !given->in_place;
    if (hem_shape_read(&self->shape, &team, &call) != HEM_OK)
        abort();
    self->coll = hem_shape_coll(&self->shape, &team, survey(test->machine, rank), schedule);
}

hem_algorithm trial_algorithm(const trial *test)
{
    actor self = {0};
    const arguments given = oracle_arguments(test, 0);
    read_call(test, 0, &given, &self, NULL);
    const hem_algorithm algorithm = hem_coll_choose(&self.coll);
    hem_shape_release(&self.shape);
    free(given.lists);
    return algorithm;
}

traffic trial_count_node(const trial *test, int node)
{
    traffic all = {0};
    hem_schedule schedule = {0};
    for (int rank = 0; rank < test->machine->size; rank++) {
        if (machine_node(test->machine, rank) != node)
            continue;
        actor self = {0};
        const arguments given = oracle_arguments(test, rank);
        const size_t before = all.sent;
        hem_schedule_clear(&schedule);
        read_call(test, rank, &given, &self, &schedule);
        hem_coll_add(self.coll);
        if (schedule.steps.failed)
            abort();
        HEM_EACH (step, schedule.steps)
            if (step->kind != HEM_STEP_LOCAL && machine_node(test->machine, step->peer) != node)
                *(step->kind == HEM_STEP_SEND ? &all.sent : &all.received) += step->move.bytes;
        all.most_of_a_rank = HEM_GREATER(all.most_of_a_rank, all.sent - before);
        hem_shape_release(&self.shape);
        free(given.lists);
    }
    hem_schedule_release(&schedule);
    return all;
}

/* The linker sends the algorithms' calls here, so that a lazy rank can pause between rounds. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(hem_schedule_append) __real_hem_schedule_append, __wrap_hem_schedule_append;

hem_move *__wrap_hem_schedule_append(hem_schedule *schedule, hem_step_kind kind, int peer)
{
    const size_t count = schedule->steps.count;
    if (stage.making && count >= STEPS_AT_ONCE &&
        schedule->steps.at[count - 1].round != schedule->round)
        swapcontext(stage.making->maker, &stage.player);
    return __real_hem_schedule_append(schedule, kind, peer);
}

/* A lazy rank's steps come and go, so their count foretells nothing. */
__typeof__(hem_schedule_expect) __real_hem_schedule_expect, __wrap_hem_schedule_expect;

bool __wrap_hem_schedule_expect(hem_schedule *schedule, size_t steps)
{
    return stage.making || __real_hem_schedule_expect(schedule, steps);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void make_lazily(void)
{
    hem_coll_add(stage.making->coll);
    stage.making->made = true;
}

static void start_maker(actor *self)
{
    self->maker = malloc(sizeof *self->maker + STACK_BYTES);
    if (!self->maker || getcontext(self->maker) != 0)
        abort();
    self->maker->uc_stack = (stack_t){.ss_sp = self->maker + 1, .ss_size = STACK_BYTES};
    self->maker->uc_link = &stage.player;
    makecontext(self->maker, make_lazily, 0);
}

static void grow_scratch(actor *self, size_t bytes, bool with_data)
{
    if (with_data && bytes > self->limits[HEM_SCRATCH_BUFFER].bytes) {
        char *const scratch = replay_allocate(bytes);
        memcpy(scratch, self->buffers[HEM_SCRATCH_BUFFER], self->limits[HEM_SCRATCH_BUFFER].bytes);
        free(self->buffers[HEM_SCRATCH_BUFFER]);
        self->buffers[HEM_SCRATCH_BUFFER] = scratch;
    }
    self->limits[HEM_SCRATCH_BUFFER].bytes = bytes;
    stage.result.scratch_bytes = HEM_GREATER(stage.result.scratch_bytes, bytes);
}

static void refill(replay_rank *rank)
{
    actor *const self = &stage.actors[rank - stage.ranks];
    hem_schedule *const schedule = &rank->schedule;
    schedule->steps.count = schedule->exchanges.count = schedule->rounds.count = 0;
    if (self->made)
        return;
    if (self->maker) {
        stage.making = self;
        swapcontext(&stage.player, self->maker);
        stage.making = NULL;
    } else {
        hem_coll_add(self->coll);
        self->made = true;
    }
    if (hem_schedule_seal(schedule) != HEM_OK)
        abort();
    grow_scratch(self, schedule->scratch_bytes, rank->buffers);
    const size_t bytes = schedule->steps.count * sizeof(hem_step) +
                         schedule->exchanges.count * sizeof(hem_exchange) +
                         schedule->rounds.count * sizeof(hem_round);
    stage.result.schedule_bytes = HEM_GREATER(stage.result.schedule_bytes, bytes);
    report(broken_rule(schedule, self->limits));
    if (stage.result.played.problem)
        schedule->rounds.count = 0;
}

static void enter(const trial *test, int rank)
{
    actor *const self = &stage.actors[rank];
    replay_rank *const played = &stage.ranks[rank];
    const arguments given = oracle_arguments(test, rank);
    *played = (replay_rank){.node = machine_node(test->machine, rank),
                            .cache = test->machine->cores[rank].cache,
                            .package = test->machine->cores[rank].package,
                            .refill = refill};
    read_call(test, rank, &given, self, &played->schedule);
    played->schedule.unit = self->coll.unit;
    if (hem_coll_choose(&self->coll) != stage.result.algorithm)
        report("ranks choose different algorithms");
    if (!given.in_place &&
        (self->shape.send_bytes != given.send_bytes || self->shape.recv_bytes != given.recv_bytes))
        report("the shape has a wrong extent for a buffer");
    self->limits[HEM_SEND_BUFFER] = (buffer_limit){given.send_bytes, true};
    self->limits[HEM_RECV_BUFFER] =
        (buffer_limit){given.recv_bytes, test->kind == HEM_BCAST && rank == test->root};
    if (!test->count_only) {
        for (int i = 0; i < HEM_COLL_BUFFERS; i++)
            self->buffers[i] = replay_allocate(self->limits[i].bytes);
        played->buffers = self->buffers;
        oracle_fill(test, rank, &given, self->buffers[HEM_SEND_BUFFER],
                    self->buffers[HEM_RECV_BUFFER]);
    }
    if (test->kind == HEM_BARRIER && !test->count_only) {
        played->heard = replay_allocate((size_t)test->machine->size);
        played->heard[rank] = true;
    }
    free(given.lists);
    if (test->lazy)
        start_maker(self);
    refill(played);
}

static void leave(int rank)
{
    actor *const self = &stage.actors[rank];
    for (int i = 0; i < HEM_COLL_BUFFERS; i++)
        free(self->buffers[i]);
    free(self->maker);
    free(stage.ranks[rank].heard);
    hem_shape_release(&self->shape);
    hem_schedule_release(&stage.ranks[rank].schedule);
}

outcome trial_play(const trial *test)
{
    const int size = test->machine->size;
    stage.ranks = replay_allocate((size_t)size * sizeof *stage.ranks);
    stage.actors = replay_allocate((size_t)size * sizeof *stage.actors);
    stage.result = (outcome){.algorithm = trial_algorithm(test)};
    for (int rank = 0; rank < size; rank++)
        enter(test, rank);
    replay_result played = replay(stage.ranks, size, test->network);
    report(played.problem);
    if (!test->count_only)
        report(oracle_judge(test, stage.ranks));
    for (size_t i = 0; !test->count_only && test->op == SCRAMBLE &&
                       i < stage.actors->limits[HEM_RECV_BUFFER].bytes;
         i++)
        stage.result.digest =
            mix(stage.result.digest, (uint8_t)stage.actors->buffers[HEM_RECV_BUFFER][i]);
    played.problem = stage.result.played.problem;
    stage.result.played = played;
    for (int rank = 0; rank < size; rank++)
        leave(rank);
    free(stage.ranks);
    free(stage.actors);
    return stage.result;
}

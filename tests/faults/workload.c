/* One round of the campaign. From the seed follow a mixed workload in which every result is
   checked, a victim, whether it is killed or stopped, and when. */
#include "faults/scene.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 24, LONGEST = RENDEZVOUS_BYTES, MOST_RANKS = 8 };

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const hem_status tried_ = (call);                                                          \
        if (tried_ != HEM_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)

static uint64_t dice;
static int victim, blow, step;
static char *out, *in;
static test_field square;
static hem_plan *halo;
static int handled, sent;

static int seed_of(int rank)
{
    return step * MOST_RANKS + rank;
}

static size_t any_length(void)
{
    return lengths[draw(&dice, LENGTHS - 1)];
}

static hem_status messages(void)
{
    const size_t bytes = any_length();
    const int distance = draw(&dice, world_size);
    hem_request *requests[2] = {NULL, NULL};
    pattern_fill(out, bytes, seed_of(my_rank));
    TRY(hem_irecv(world, in, bytes, HEM_ANY_SOURCE, (uint32_t)step, &requests[0]));
    TRY(hem_isend(world, out, bytes, (my_rank + distance) % world_size, (uint32_t)step,
                  &requests[1]));
    TRY(hem_wait_all(requests, 2, NULL));
    ASSERT_PATTERN(in, bytes, seed_of((my_rank + world_size - distance) % world_size));
    return HEM_OK;
}

static void on_message(const hem_am *message, void *unused)
{
    (void)unused;
    const int *const header = message->header;
    ck_assert_int_eq(header[0], handled++);
    ASSERT_PATTERN(message->payload, message->payload_bytes, header[1]);
}

static bool all_handled(void *unused)
{
    (void)unused;
    return handled >= sent;
}

static hem_status active_messages(void)
{
    const size_t bytes = any_length();
    const int header[] = {sent++, seed_of(my_rank)};
    pattern_fill(out, bytes, header[1]);
    TRY(hem_am_send(world, next_rank, 0, header, sizeof header, out, bytes));
    return hem_progress_until(world, all_handled, NULL);
}

static hem_status sum_in(hem_team *team, bool planned)
{
    const size_t count = any_length() / sizeof(int64_t);
    int64_t *const terms = (void *)out, *const sums = (void *)in, ranks = 0;
    for (int rank = 0; rank < hem_size(team); rank++)
        ranks += hem_rank_in_world(team, rank) + 1;
    for (size_t i = 0; i < count; i++)
        terms[i] = (my_rank + 1) * ((int64_t)i + step);
    const hem_collective sum = {.kind = HEM_ALLREDUCE,
                                .send = terms,
                                .recv = sums,
                                .count = count,
                                .type = HEM_I64,
                                .op = HEM_SUM};
    hem_plan *plan = NULL;
    if (planned)
        TRY(hem_collective_plan(team, &sum, &plan));
    TRY(planned ? hem_plan_run(plan) : hem_collective_run(team, &sum));
    for (size_t i = 0; i < count; i++)
        if (sums[i] != ranks * ((int64_t)i + step))
            ck_abort_msg("sum %zu of step %d is wrong", i, step);
    return hem_plan_free(plan);
}

static hem_status allreduce(void)
{
    return sum_in(world, draw(&dice, 2));
}

static hem_status broadcast(void)
{
    const size_t bytes = any_length();
    const int root = draw(&dice, world_size);
    pattern_fill(in, bytes, seed_of(my_rank));
    TRY(hem_bcast(world, in, bytes, root));
    ASSERT_PATTERN(in, bytes, seed_of(root));
    return HEM_OK;
}

static hem_status alltoall(void)
{
    const size_t bytes = any_length() / MOST_RANKS;
    for (int rank = 0; rank < world_size; rank++)
        pattern_fill(out + (size_t)rank * bytes, bytes, seed_of(my_rank) * MOST_RANKS + rank);
    TRY(hem_alltoall(world, out, in, bytes));
    for (int rank = 0; rank < world_size; rank++)
        ASSERT_PATTERN(in + (size_t)rank * bytes, bytes, seed_of(rank) * MOST_RANKS + my_rank);
    return HEM_OK;
}

static hem_status teams(void)
{
    hem_team *part = NULL;
    TRY(hem_team_split(world, my_rank % 2, -my_rank, &part));
    TRY(sum_in(part, draw(&dice, 2)));
    return hem_team_free(part);
}

/* Each allocation is new, so every access to it is a first one. */
static hem_status one_sided(void)
{
    const size_t bytes = any_length();
    const int distance = draw(&dice, world_size), target = (my_rank + distance) % world_size;
    uint64_t *memory = NULL, old = 1;
    TRY(hem_alloc(world, sizeof *memory + bytes, HEM_HOST, (void **)&memory));
    pattern_fill(out, bytes, seed_of(my_rank));
    TRY(hem_put(world, memory, target, sizeof *memory, out, bytes));
    TRY(hem_atomic_add64(world, memory, target, 0, 5, &old));
    TRY(hem_flush(world, target));
    TRY(hem_barrier(world));
    ck_assert(old == 0 && *memory == 5);
    TRY(hem_get(world, memory, next_rank, sizeof *memory, in, bytes));
    ASSERT_PATTERN(in, bytes, seed_of((next_rank + world_size - distance) % world_size));
    return hem_free(world, memory);
}

static hem_status stream(void)
{
    const size_t bytes = any_length();
    pattern_fill(out, bytes, seed_of(my_rank));
    TRY(hem_stream_send(world, out, bytes, next_rank));
    TRY(hem_stream_recv_all(world, in, bytes, previous_rank));
    ASSERT_PATTERN(in, bytes, seed_of(previous_rank));
    return HEM_OK;
}

/* Messages travel while the plan is in flight. */
static hem_status halos(void)
{
    if (!halo || draw(&dice, 2)) {
        TRY(hem_plan_free(halo));
        TRY(hem_halo_plan(world, &square.field, 1, &halo));
    }
    field_fill(&square, step);
    TRY(hem_plan_start(halo));
    TRY(messages());
    TRY(hem_plan_wait(halo));
    field_assert_exchanged(&square, step);
    return HEM_OK;
}

/* A timer strikes between any two instructions. */
static void set_timer(long nanoseconds)
{
    static timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = blow};
    ck_assert_int_eq(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

static hem_status work(void)
{
    static hem_status (*const kinds[])(void) = {messages,  active_messages, allreduce, broadcast,
                                                alltoall,  teams,           halos,     one_sided,
                                                one_sided, stream};
    const int fatal_step = draw(&dice, 6) == 0 ? STEPS : draw(&dice, STEPS);
    const long delay = 1 + draw(&dice, 2000 << draw(&dice, 11));
    for (step = 0;; step++) {
        if (step == fatal_step && my_rank == victim)
            set_timer(delay);
        if (step == STEPS)
            return HEM_OK;
        TRY(kinds[draw(&dice, COUNT(kinds))]());
    }
}

/* A victim that is continued finds the others gone, or its own wait too long. */
static void judge(hem_status status)
{
    char name[32];
    snprintf(name, sizeof name, "rank %d is gone", victim);
    if (status == HEM_OK || (my_rank == victim && status == HEM_ERR_PEER))
        return;
    ASSERT_STATUS(status, blow == SIGKILL ? HEM_ERR_PEER : HEM_ERR_TIMEOUT);
    ASSERT_ERROR_SAYS(blow == SIGKILL ? name : "has waited");
}

START_TEST(round_of_faults)
{
    out = buffer_new(LONGEST + 1);
    in = buffer_new(LONGEST + 1);
    square = field_square(world, 8 << draw(&dice, 5));
    ASSERT_OK(hem_am_register(world, 0, on_message, NULL));
    meet("ready", HEM_NO_RANK);
    const hem_status worked = work();
    judge(worked);
    const hem_status ended = hem_finalize(world);
    world = NULL;
    judge(ended);
    ck_assert(worked == HEM_OK || ended == worked);
    meet("done", victim);
    if (my_rank == (victim + 1) % world_size)
        printf("outcome: %s, %s in %s\n", blow == SIGKILL ? "killed" : "stopped",
               hem_status_name(ended), worked == HEM_OK ? "hem_finalize" : "the work");
}

int main(int argc, char **argv)
{
    const char *const ranks = getenv("PMI_SIZE");
    if (argc != 2 || !ranks)
        return EXIT_FAILURE;
    dice = strtoull(argv[1], NULL, 10) * 0x9e3779b97f4a7c15U;
    victim = draw(&dice, (int)strtol(ranks, NULL, 10));
    blow = draw(&dice, 3) == 0 && !getenv("TEST_ONLY_KILLS") ? SIGSTOP : SIGKILL;
    /* A death must be noticed with no help from a timeout. */
    setenv("HEM_TIMEOUT", blow == SIGSTOP ? "2" : "never", 1);
    keep_victim(victim);
    Suite *const suite = JOB_SUITE("campaign", round_of_faults);
    return job_run(&suite, 1);
}

/* Rank 1, mostly of four, dies in the way that argv[1] names. Each case needs a job of its own. */
#include "faults/scene.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { VICTIM = 1 };
static const double PROMISED_SECONDS = 2;
static const char *manner;

/* The pause lets the others get into the call that is to fail. */
static void end_the_victim(void)
{
    meet("ready", HEM_NO_RANK);
    if (my_rank != VICTIM)
        return;
    dawdle(100);
    note_write("death", VICTIM, &(double){now()}, sizeof(double));
    if (strcmp(manner, "exit") == 0)
        exit_unfinalized(EXIT_SUCCESS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    raise(strcmp(manner, "crash") == 0 ? SIGSEGV : SIGKILL);
}

static void assert_names_victim_in_time(hem_status status)
{
    const double noticed = now();
    double died;
    ASSERT_STATUS(status, HEM_ERR_PEER);
    ASSERT_ERROR_SAYS("rank 1 is gone");
    note_read("death", VICTIM, &died, sizeof died);
    ck_assert_double_gt(noticed, died);
    ck_assert_double_lt(noticed - died, PROMISED_SECONDS);
}

/* Nobody exits before all have noticed, for an exit would be news of its own. */
static void finish(void)
{
    if (world)
        finalize_broken(world, HEM_ERR_PEER);
    meet("done", VICTIM);
}

static int gather_survivors(const void *mine, void *all, size_t bytes, void *round)
{
    char name[32], *next = all;
    snprintf(name, sizeof name, "gather%d", ++*(int *)round);
    note_write(name, my_rank, mine, bytes);
    for (int rank = 0; rank < world_size; rank++)
        if (rank != VICTIM) {
            note_read(name, rank, next, bytes);
            next += bytes;
        }
    return 0;
}

START_TEST(a_chain_of_receives_and_then_a_new_world)
{
    const int source[] = {VICTIM, HEM_NO_RANK, 0, 2};
    end_the_victim();
    assert_names_victim_in_time(hem_recv(world, buffer_new(8), 8, source[my_rank], 0, NULL));
    finish();

    int round = 0, sum = my_rank;
    const hem_options options = {.rank = my_rank - (my_rank > VICTIM),
                                 .size = world_size - 1,
                                 .allgather = gather_survivors,
                                 .allgather_arg = &round};
    ASSERT_OK(hem_init(&options, &world));
    ASSERT_OK(hem_allreduce(world, &sum, &sum, 1, HEM_I32, HEM_SUM));
    ck_assert_int_eq(sum, 0 + 2 + 3);
}

static bool never(void *unused)
{
    (void)unused;
    return false;
}

START_TEST(waits_that_name_nobody)
{
    end_the_victim();
    assert_names_victim_in_time(my_rank == 0   ? hem_recv(world, NULL, 0, HEM_ANY_SOURCE, 0, NULL)
                                : my_rank == 2 ? hem_probe(world, HEM_ANY_SOURCE, 0, NULL)
                                               : hem_progress_until(world, never, NULL));
    finish();
}

/* As a caller who computes between tests. */
static hem_status test_now_and_then(void)
{
    hem_request *request = NULL;
    hem_status status = hem_irecv(world, NULL, 0, VICTIM, 0, &request);
    for (bool done = false; status == HEM_OK && !done; dawdle(50))
        status = hem_test(&request, &done, NULL);
    return status;
}

START_TEST(rare_tests)
{
    end_the_victim();
    assert_names_victim_in_time(test_now_and_then());
    finish();
}

START_TEST(long_sends)
{
    const void *const data = buffer_new(HUGE_BYTES);
    end_the_victim();
    assert_names_victim_in_time(my_rank == 0
                                    ? hem_am_send(world, VICTIM, 0, NULL, 0, data, HUGE_BYTES)
                                    : hem_send(world, data, HUGE_BYTES, VICTIM, 0));
    finish();
}

START_TEST(an_allreduce)
{
    double value = 1;
    ASSERT_OK(hem_allreduce(world, &value, &value, 1, HEM_F64, HEM_SUM));
    end_the_victim();
    assert_names_victim_in_time(hem_allreduce(world, &value, &value, 1, HEM_F64, HEM_SUM));
    finish();
}

/* The victim is rank 0 of its team. Rank 0 of the world waits for rank 2, which waits for 3. */
START_TEST(a_team_without_the_victim)
{
    hem_team *half = NULL;
    ASSERT_OK(hem_team_split(world, my_rank % 2, 0, &half));
    end_the_victim();
    assert_names_victim_in_time(my_rank == 2 ? hem_recv(world, NULL, 0, 3, 0, NULL)
                                             : hem_barrier(half));
    ASSERT_STATUS(hem_team_free(half), HEM_ERR_PEER);
    finish();
}

START_TEST(a_set_up_call)
{
    hem_team *copy = NULL;
    end_the_victim();
    assert_names_victim_in_time(hem_team_dup(world, &copy));
    ck_assert_ptr_null(copy);
    finish();
}

START_TEST(finalize)
{
    end_the_victim();
    assert_names_victim_in_time(hem_finalize(world));
    world = NULL;
    finish();
}

/* Rank 0 has a matched receive and a running plan when it fails. Only then does rank 2 go on to
   send the data of both. */
START_TEST(buffers_that_were_handed_back)
{
    const test_field square = field_square(world, 200);
    void *const data = buffer_with(HUGE_BYTES, my_rank);
    hem_plan *plan = NULL;
    hem_request *request = NULL;
    ASSERT_OK(hem_halo_plan(world, &square.field, 1, &plan));
    ASSERT_OK(hem_plan_run(plan));
    if (my_rank == 0) {
        assert_path_to(VICTIM);
        ASSERT_OK(hem_irecv(world, data, HUGE_BYTES, 2, 0, &request));
        ASSERT_OK(hem_plan_start(plan));
    } else if (my_rank == 2) {
        ASSERT_OK(hem_isend(world, data, HUGE_BYTES, 0, 0, &request));
    }
    end_the_victim();
    if (my_rank == 2)
        note_read("refilled", 0, &(char){0}, 1);
    const hem_status status = my_rank == 0 ? hem_plan_wait(plan) : hem_plan_run(plan);
    ASSERT_STATUS(status, HEM_ERR_PEER);
    ASSERT_ERROR_SAYS("rank 1 is gone");
    field_fill(&square, 1);
    pattern_fill(data, HUGE_BYTES, BLANK);
    meet("refilled", VICTIM);

    ASSERT_STATUS(hem_wait(&request, NULL), my_rank == 3 ? HEM_OK : HEM_ERR_PEER);
    ck_assert_ptr_null(request);
    ASSERT_STATUS(hem_plan_run(plan), HEM_ERR_PEER);
    ASSERT_OK(hem_plan_free(plan));
    ASSERT_OK(hem_grid_free((hem_grid *)square.field.grid));
    finish();
    field_assert_untouched(&square, 1);
    ASSERT_PATTERN(data, HUGE_BYTES, BLANK);
}

/* The victim is dead before anybody has mapped its memory. */
START_TEST(a_first_access)
{
    void *memory = NULL;
    ASSERT_OK(hem_alloc(world, 8, HEM_HOST, &memory));
    end_the_victim();
    note_read("death", VICTIM, &(double){0}, sizeof(double));
    dawdle(200);
    hem_status status = HEM_OK;
    while (status == HEM_OK)
        status = hem_atomic_add64(world, memory, VICTIM, 0, 1, &(uint64_t){0});
    assert_names_victim_in_time(status);
    finish();
}

/* Start-up links a rank to those a power of two away, so of six, rank 4 has yet to meet rank 1. */
START_TEST(a_first_contact)
{
    end_the_victim();
    note_read("death", VICTIM, &(double){0}, sizeof(double));
    if (my_rank == 4) {
        dawdle(200);
        assert_names_victim_in_time(hem_recv(world, NULL, 0, VICTIM, 0, NULL));
        note_write("tried", my_rank, "", 1);
    }
    note_read("tried", 4, &(char){0}, 1);
    ASSERT_STATUS(hem_barrier(world), HEM_ERR_PEER);
    finish();
}

int main(int argc, char **argv)
{
    manner = argc > 1 ? argv[1] : "kill";
    if (strcmp(manner, "zombie") == 0)
        keep_victim(VICTIM);
    Suite *const suite =
        JOB_SUITE("death", a_chain_of_receives_and_then_a_new_world, waits_that_name_nobody,
                  rare_tests, long_sends, an_allreduce, a_team_without_the_victim, a_set_up_call,
                  finalize, buffers_that_were_handed_back, a_first_access, a_first_contact);
    return job_run(&suite, 1);
}

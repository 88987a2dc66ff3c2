/* Misuse that tests/api leaves out: forks, settings, and set-up calls that one rank gets wrong. */
#include "faults/suites.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    hem_team *team;
    test_field square;
    hem_plan *plan;
    hem_request *request;
    hem_op op;
    void *memory;
} belongings;

static int accepted;

static void expect_refusal(hem_status status, const char *call)
{
    if (status == HEM_ERR_ARGUMENT && strstr(hem_last_error(), "forked"))
        return;
    fprintf(stderr, "in a child, %s gave %s: %s\n", call, hem_status_name(status),
            hem_last_error());
    accepted++;
}

/* A known failure comes first, so that an old text cannot pass for the call's own. */
#define REFUSED(call) (hem_barrier(NULL), expect_refusal(call, #call))

static bool always(void *unused)
{
    (void)unused;
    return true;
}

static void keep_left(void *out, const void *left, const void *right, size_t count, void *unused)
{
    (void)right, (void)unused;
    memmove(out, left, count);
}

static void try_messages(belongings *own)
{
    hem_request *request = NULL;
    bool flag = false;
    REFUSED(hem_path_to(world, 0, &(hem_path){0}));
    REFUSED(hem_send(world, NULL, 0, next_rank, 1));
    REFUSED(hem_recv(world, NULL, 0, 0, 1, NULL));
    REFUSED(hem_sendrecv(world, NULL, 0, 0, 1, NULL, 0, 0, 1, NULL));
    REFUSED(hem_isend(world, NULL, 0, next_rank, 1, &request));
    REFUSED(hem_irecv(world, NULL, 0, 0, 1, &request));
    REFUSED(hem_test(&own->request, &flag, NULL));
    REFUSED(hem_wait(&own->request, NULL));
    REFUSED(hem_wait_any(&own->request, 1, &(size_t){0}, NULL));
    REFUSED(hem_wait_all(&own->request, 1, NULL));
    REFUSED(hem_cancel(own->request));
    REFUSED(hem_probe(world, 0, 1, NULL));
    REFUSED(hem_iprobe(world, 0, 1, &flag, NULL));
    REFUSED(hem_am_register(world, 0, NULL, NULL));
    REFUSED(hem_am_send(world, next_rank, 0, NULL, 0, NULL, 0));
    REFUSED(hem_progress(world));
    REFUSED(hem_progress_until(world, always, NULL));
}

static void try_collectives(const belongings *own)
{
    double v[3] = {0};
    const size_t ones[] = {1, 1, 1};
    const hem_collective barrier = {.kind = HEM_BARRIER};
    hem_accumulator *accumulator = NULL;
    REFUSED(hem_op_create(world, keep_left, NULL, 1, false, &(hem_op){0}));
    REFUSED(hem_op_free(world, own->op));
    REFUSED(hem_barrier(own->team));
    REFUSED(hem_bcast(world, v, 1, 0));
    REFUSED(hem_reduce(world, v, v, 1, HEM_F64, HEM_SUM, 0));
    REFUSED(hem_allreduce(world, v, v, 1, HEM_F64, HEM_SUM));
    REFUSED(hem_reduce_scatter(world, v, v, 1, HEM_F64, HEM_SUM));
    REFUSED(hem_scan(world, v, v, 1, HEM_F64, HEM_SUM));
    REFUSED(hem_exscan(world, v, v, 1, HEM_F64, HEM_SUM));
    REFUSED(hem_gather(world, v, v, 1, 0));
    REFUSED(hem_scatter(world, v, v, 1, 0));
    REFUSED(hem_allgather(world, v, v, 1));
    REFUSED(hem_alltoall(world, v, v, 1));
    REFUSED(hem_reduce_scatterv(world, v, v, ones, HEM_F64, HEM_SUM));
    REFUSED(hem_gatherv(world, v, 1, v, ones, NULL, 0));
    REFUSED(hem_scatterv(world, v, ones, NULL, v, 1, 0));
    REFUSED(hem_allgatherv(world, v, v, ones, NULL));
    REFUSED(hem_alltoallv(world, v, ones, NULL, v, ones, NULL));
    REFUSED(hem_collective_run(world, &barrier));
    REFUSED(hem_collective_algorithm(world, &barrier, &(hem_algorithm){0}));
    REFUSED(hem_collective_plan(world, &barrier, &(hem_plan *){NULL}));
    REFUSED(hem_sum_exact(world, v, 1, v));
    REFUSED(hem_dot_exact(world, v, v, 1, v));
    accepted += hem_accumulator_create(&accumulator) != HEM_OK;
    REFUSED(hem_accumulator_total(world, accumulator, v));
    hem_accumulator_free(accumulator);
}

static void try_grids_and_plans(const belongings *own)
{
    const hem_field *const field = &own->square.field;
    hem_grid *grid = (hem_grid *)field->grid;
    hem_plan *plan = own->plan;
    int numbers[2] = {0};
    REFUSED(hem_grid_create(world, &own->square.options, &grid));
    REFUSED(hem_id_grid_create(world, &(hem_id_grid_options){0}, &grid));
    REFUSED(hem_grid_ranks(grid, numbers));
    REFUSED(hem_grid_coords(grid, 0, numbers));
    REFUSED(hem_grid_rank_at(grid, numbers, numbers));
    REFUSED(hem_grid_neighbor(grid, 0, 1, numbers));
    REFUSED(hem_grid_team(grid, 0, &(hem_team *){NULL}));
    REFUSED(hem_halo_plan(world, field, 1, &plan));
    REFUSED(hem_reverse_plan(world, field, 1, HEM_SUM, false, &plan));
    REFUSED(hem_redistribute_plan(world, field, field, 1, HEM_REPLACE, &plan));
    REFUSED(hem_message_plan(world, NULL, 0, &plan));
    REFUSED(hem_plan_bind(plan, 0, field->data));
    REFUSED(hem_plan_bind_blocks(plan, 0, &field->data));
    REFUSED(hem_plan_start(plan));
    REFUSED(hem_plan_wait(plan));
    REFUSED(hem_plan_test(plan, &(bool){false}));
    REFUSED(hem_plan_run(plan));
    REFUSED(hem_plan_free(plan));
    REFUSED(hem_grid_free(grid));
}

static void try_streams_and_memory(const belongings *own)
{
    uint32_t word = 0;
    uint64_t wide = 0;
    REFUSED(hem_stream_send(world, &word, 1, next_rank));
    REFUSED(hem_stream_recv(world, &word, 1, previous_rank, &(size_t){0}));
    REFUSED(hem_stream_recv_all(world, &word, 1, previous_rank));
    REFUSED(hem_alloc(world, 8, HEM_HOST, &(void *){NULL}));
    REFUSED(hem_put(world, own->memory, next_rank, 0, &word, 1));
    REFUSED(hem_get(world, own->memory, next_rank, 0, &word, 1));
    REFUSED(hem_flush(world, next_rank));
    REFUSED(hem_atomic_add32(world, own->memory, next_rank, 0, 1, &word));
    REFUSED(hem_atomic_add64(world, own->memory, next_rank, 0, 1, &wide));
    REFUSED(hem_atomic_swap32(world, own->memory, next_rank, 0, 1, &word));
    REFUSED(hem_atomic_swap64(world, own->memory, next_rank, 0, 1, &wide));
    REFUSED(hem_atomic_compare_swap32(world, own->memory, next_rank, 0, 0, 1, &word));
    REFUSED(hem_atomic_compare_swap64(world, own->memory, next_rank, 0, 0, 1, &wide));
    REFUSED(hem_free(world, own->memory));
}

static void try_teams(const belongings *own)
{
    hem_team *team = NULL;
    REFUSED(hem_team_split(world, 0, 0, &team));
    REFUSED(hem_team_dup(world, &team));
    REFUSED(hem_team_node(world, &team));
    REFUSED(hem_team_free(own->team));
    REFUSED(hem_abort(world, "by a child"));
    REFUSED(hem_finalize(world));
    accepted += hem_init(NULL, &team) != HEM_ERR_BOOTSTRAP || !strstr(hem_last_error(), "forked");
}

START_TEST(a_forked_child_is_refused_and_its_parent_goes_on)
{
    belongings own = {.square = field_square(world, 30)};
    char letter = 0;
    ASSERT_OK(hem_alloc(world, 8, HEM_HOST, &own.memory));
    ASSERT_OK(hem_team_dup(world, &own.team));
    ASSERT_OK(hem_op_create(world, keep_left, NULL, 1, false, &own.op));
    ASSERT_OK(hem_halo_plan(world, &own.square.field, 1, &own.plan));
    ASSERT_OK(hem_irecv(world, &letter, 1, previous_rank, 1, &own.request));
    field_fill(&own.square, 1);
    ASSERT_OK(hem_plan_start(own.plan));

    const pid_t child = fork();
    if (child == 0) {
        try_messages(&own);
        try_collectives(&own);
        try_grids_and_plans(&own);
        try_streams_and_memory(&own);
        try_teams(&own);
        exit_unfinalized(accepted > 0); /* with the exit handlers of hem and of UCX */
    }
    int how = -1;
    ck_assert_int_eq(waitpid(child, &how, 0), child);
    ck_assert_int_eq(how, 0);

    ASSERT_OK(hem_plan_wait(own.plan));
    field_assert_exchanged(&own.square, 1);
    ASSERT_OK(hem_send(world, "x", 1, next_rank, 1));
    ASSERT_OK(hem_wait(&own.request, NULL));
    ck_assert_int_eq(letter, 'x');
    ASSERT_OK(hem_team_free(own.team));
    hem_team *another = NULL;
    ASSERT_OK(hem_init(NULL, &another));
    ASSERT_OK(hem_finalize(another));
}

/* The variable is set on rank 1 only. */
static hem_status init_with(const char *name, const char *value, hem_options options)
{
    hem_team *made = NULL;
    if (my_rank == 1)
        setenv(name, value, 1);
    const hem_status status = try_new_world(options, &made);
    unsetenv(name);
    ck_assert((made != NULL) == (status == HEM_OK));
    return made ? hem_finalize(made) : status;
}

START_TEST(an_unreadable_setting_fails_on_all)
{
    static const char *const settings[][3] = {
        {"HEM_LANE", "self", "tag or am"},    {"HEM_ALGORITHM", "%s%n", "ring"},
        {"HEM_TIMEOUT", "5 years", "500ms"},  {"HEM_TIMEOUT", "nan", "never"},
        {"HEM_STALL_WARNING", "-2", "10min"}, {"HEM_CHECK", "2", "1 or 0"},
        {"HEM_THREADS", "many", "yes or no"}, {"HEM_PROGRESS_THREAD", "o", "on or off"}};
    for (size_t i = 0; i < COUNT(settings); i++) {
        ASSERT_STATUS(init_with(settings[i][0], settings[i][1], (hem_options){0}),
                      HEM_ERR_ARGUMENT);
        for (int part = 0; part < 3; part++)
            ASSERT_ERROR_SAYS(settings[i][part]);
        ASSERT_ERROR_SAYS(my_rank == 1 ? "" : "rank 1 cannot start");
    }
    ASSERT_STATUS(init_with("HEM_CHECK", "1", (hem_options){0}), HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("HEM_CHECK");
    ASSERT_STATUS(init_with("HEM_ALGORITHM", "Ring", (hem_options){0}), HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("ring on rank 1");
}

START_TEST(an_unknown_setting_draws_one_warning)
{
    log_book book = {0};
    setenv("HEM_TIMEOUTS", "1", 1);
    ASSERT_OK(init_with("HEM_STALL_WARNING", " 2 min",
                        (hem_options){.log = log_to_book, .log_arg = &book}));
    unsetenv("HEM_TIMEOUTS");
    ck_assert_int_eq(book.count, my_rank == 0);
    ASSERT_CONTAINS(book.first, my_rank == 0 ? "HEM_TIMEOUTS is ignored" : "");
}

#define ASSERT_FAILS_ON_ALL(call)                                                                  \
    do {                                                                                           \
        ASSERT_STATUS(call, HEM_ERR_ARGUMENT);                                                     \
        ASSERT_ERROR_SAYS(odd ? "" : "rank 1");                                                    \
        ASSERT_OK(hem_barrier(world));                                                             \
    } while (0)

START_TEST(a_set_up_call_that_fails_on_one_rank_fails_on_all)
{
    const bool odd = my_rank == 1;
    const test_field square = field_square(world, 12), other = field_square(world, 12);
    hem_team *team = NULL, **const to_team = odd ? NULL : &team;
    hem_grid *grid = NULL, **const to_grid = odd ? NULL : &grid;
    hem_plan *plan = NULL, **const to_plan = odd ? NULL : &plan;
    ASSERT_FAILS_ON_ALL(try_new_world((hem_options){0}, to_team));
    ASSERT_FAILS_ON_ALL(hem_team_split(world, 0, 0, to_team));
    ASSERT_FAILS_ON_ALL(hem_team_dup(world, to_team));
    ASSERT_FAILS_ON_ALL(hem_team_node(world, to_team));
    ASSERT_FAILS_ON_ALL(hem_grid_team(square.field.grid, 0, to_team));
    ASSERT_FAILS_ON_ALL(hem_grid_create(world, &square.options, to_grid));
    ASSERT_FAILS_ON_ALL(hem_id_grid_create(world, &(hem_id_grid_options){0}, to_grid));
    ASSERT_FAILS_ON_ALL(hem_halo_plan(world, &square.field, 1, to_plan));
    ASSERT_FAILS_ON_ALL(hem_reverse_plan(world, &square.field, 1, HEM_SUM, false, to_plan));
    ASSERT_FAILS_ON_ALL(
        hem_redistribute_plan(world, &square.field, &other.field, 1, HEM_REPLACE, to_plan));
    ASSERT_FAILS_ON_ALL(hem_message_plan(world, NULL, 0, to_plan));
    ASSERT_FAILS_ON_ALL(
        hem_collective_plan(world, &(hem_collective){.kind = HEM_BARRIER}, to_plan));
    ASSERT_FAILS_ON_ALL(hem_alloc(world, 8, HEM_HOST, odd ? NULL : &(void *){NULL}));
    ck_assert(!team && !grid && !plan);
}

Suite *misuse_suite(void)
{
    return JOB_SUITE("misuse", a_forked_child_is_refused_and_its_parent_goes_on,
                     an_unreadable_setting_fails_on_all, an_unknown_setting_draws_one_warning,
                     a_set_up_call_that_fails_on_one_rank_fails_on_all);
}

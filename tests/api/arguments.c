/* Wrong arguments are refused with a text, and nothing is done. */
#include "suites.h"

/* A known failure comes first, so that an old text cannot pass for the call's own. */
#define ASSERT_REFUSED(call)                                                                       \
    do {                                                                                           \
        ASSERT_STATUS(hem_send(world, NULL, 0, 987654, 0), HEM_ERR_ARGUMENT);                      \
        ASSERT_ERROR_SAYS("987654");                                                               \
        ASSERT_STATUS(call, HEM_ERR_ARGUMENT);                                                     \
        ck_assert_msg(*hem_last_error() && !strstr(hem_last_error(), "987654"), "%s has no text",  \
                      #call);                                                                      \
    } while (0)

static bool always(void *unused)
{
    (void)unused;
    return true;
}

static const hem_grid_options line = {.ndims = 1, .cells = {100}};

START_TEST(a_null_team)
{
    hem_request *request = NULL;
    hem_grid *grid = NULL;
    hem_plan *plan = NULL;
    hem_path path = {0};
    bool found = false;
    ck_assert(hem_rank(NULL) == -1 && hem_size(NULL) == -1);
    ASSERT_REFUSED(hem_path_to(NULL, 0, &path));
    ASSERT_REFUSED(hem_send(NULL, NULL, 0, 0, 0));
    ASSERT_REFUSED(hem_recv(NULL, NULL, 0, 0, 0, NULL));
    ASSERT_REFUSED(hem_sendrecv(NULL, NULL, 0, 0, 0, NULL, 0, 0, 0, NULL));
    ASSERT_REFUSED(hem_isend(NULL, NULL, 0, 0, 0, &request));
    ASSERT_REFUSED(hem_irecv(NULL, NULL, 0, 0, 0, &request));
    ASSERT_REFUSED(hem_probe(NULL, 0, 0, NULL));
    ASSERT_REFUSED(hem_iprobe(NULL, 0, 0, &found, NULL));
    ASSERT_REFUSED(hem_am_register(NULL, 0, NULL, NULL));
    ASSERT_REFUSED(hem_am_send(NULL, 0, 0, NULL, 0, NULL, 0));
    ASSERT_REFUSED(hem_progress(NULL));
    ASSERT_REFUSED(hem_progress_until(NULL, always, NULL));
    ASSERT_REFUSED(hem_barrier(NULL));
    ASSERT_REFUSED(hem_bcast(NULL, NULL, 0, 0));
    ASSERT_REFUSED(hem_allreduce(NULL, NULL, NULL, 0, HEM_I32, HEM_SUM));
    ASSERT_REFUSED(hem_grid_create(NULL, &line, &grid));
    ASSERT_REFUSED(hem_halo_plan(NULL, NULL, 0, &plan));
    ASSERT_REFUSED(hem_message_plan(NULL, NULL, 0, &plan));
}

START_TEST(messages)
{
    char data[8] = "", other[8] = "";
    hem_request *request = NULL;
    bool flag = true;
    ASSERT_REFUSED(hem_send(world, data, 8, world_size, 0));
    ASSERT_REFUSED(hem_send(world, data, 8, HEM_ANY_SOURCE, 0));
    ASSERT_REFUSED(hem_send(world, data, 8, my_rank, HEM_ANY_TAG));
    ASSERT_REFUSED(hem_send(world, NULL, 8, my_rank, 0));
    ASSERT_REFUSED(hem_recv(world, data, 8, world_size, 0, NULL));
    ASSERT_REFUSED(hem_recv(world, data, 8, -3, 0, NULL));
    ASSERT_REFUSED(hem_recv(world, NULL, 8, my_rank, 0, NULL));
    ASSERT_REFUSED(hem_sendrecv(world, data, 8, my_rank, 0, other, 8, world_size, 0, NULL));
    ASSERT_REFUSED(hem_sendrecv(world, data, 8, world_size, 0, other, 8, my_rank, 0, NULL));
    ASSERT_REFUSED(hem_sendrecv(world, data, 5, my_rank, 0, data + 3, 5, my_rank, 0, NULL));
    ASSERT_REFUSED(hem_isend(world, data, 8, my_rank, 0, NULL));
    ASSERT_REFUSED(hem_isend(world, data, 8, world_size, 0, &request));
    ASSERT_REFUSED(hem_irecv(world, data, 8, my_rank, 0, NULL));
    ASSERT_REFUSED(hem_irecv(world, data, 8, world_size, 0, &request));
    ASSERT_REFUSED(hem_probe(world, world_size, 0, NULL));
    ASSERT_REFUSED(hem_iprobe(world, my_rank, 0, NULL, NULL));
    ASSERT_REFUSED(hem_test(NULL, &flag, NULL));
    ASSERT_REFUSED(hem_test(&request, NULL, NULL));
    ASSERT_REFUSED(hem_wait(NULL, NULL));
    ASSERT_REFUSED(hem_wait_any(&request, 1, NULL, NULL));
    ASSERT_REFUSED(hem_wait_all(NULL, 1, NULL));
    ASSERT_REFUSED(hem_path_to(world, world_size, &(hem_path){0}));
    ASSERT_REFUSED(hem_path_to(world, 0, NULL));
    ck_assert_ptr_null(request);

    /* None of those has left a send or a receive behind. */
    ASSERT_OK(hem_sendrecv(world, "new", 4, my_rank, 0, data, 8, my_rank, 0, NULL));
    ck_assert_str_eq(data, "new");
}

START_TEST(active_messages)
{
    ASSERT_REFUSED(hem_am_register(world, HEM_AM_IDS, NULL, NULL));
    ASSERT_REFUSED(hem_am_send(world, 0, HEM_AM_IDS, NULL, 0, NULL, 0));
    ASSERT_REFUSED(hem_am_send(world, world_size, 0, NULL, 0, NULL, 0));
    ASSERT_REFUSED(hem_am_send(world, HEM_ANY_SOURCE, 0, NULL, 0, NULL, 0));
    ASSERT_REFUSED(hem_am_send(world, 0, 0, NULL, 1, NULL, 0));
    ASSERT_REFUSED(hem_am_send(world, 0, 0, NULL, 0, NULL, 1));
    ASSERT_REFUSED(hem_progress_until(world, NULL, NULL));
}

START_TEST(collectives)
{
    int64_t *data = buffer_new(3 * sizeof *data);
    ASSERT_REFUSED(hem_bcast(world, data, 8, world_size));
    ASSERT_REFUSED(hem_bcast(world, data, 8, -1));
    ASSERT_REFUSED(hem_bcast(world, NULL, 8, 0));
    ASSERT_REFUSED(hem_allreduce(world, NULL, data, 1, HEM_I64, HEM_SUM));
    ASSERT_REFUSED(hem_allreduce(world, data, NULL, 1, HEM_I64, HEM_SUM));
    ASSERT_REFUSED(hem_allreduce(world, data, data, 1, 0, HEM_SUM));
    ASSERT_REFUSED(hem_allreduce(world, data, data, 1, 99, HEM_SUM));
    ASSERT_REFUSED(hem_allreduce(world, data, data, 1, HEM_I64, 0));
    ASSERT_REFUSED(hem_allreduce(world, data, data, 1, HEM_I64, 99));
    ASSERT_REFUSED(hem_allreduce(world, data, data, SIZE_MAX / 8 + 2, HEM_I64, HEM_SUM));
    ASSERT_REFUSED(hem_allreduce(world, data, data + 1, 2, HEM_I64, HEM_SUM));
    ASSERT_PATTERN(data, 3 * sizeof *data, BLANK);
}

START_TEST(grids)
{
    const hem_grid_options wrong[] = {
        {.ndims = 0},
        {.ndims = HEM_MAX_DIMS + 1, .cells = {9, 9, 9, 9, 9, 9}},
        {.ndims = 2, .cells = {9, 0}},
        {.ndims = 1, .cells = {-9}},
        {.ndims = 1, .cells = {9}, .ranks = {-1}},
        {.ndims = 2, .cells = {9, 9}, .ranks = {world_size + 1, 0}},
        {.ndims = 2, .cells = {9, 9}, .ranks = {world_size, 2}},
        {.ndims = 3, .cells = {9, 9, 9}, .ranks = {65536, 65536, 0}},
        {.struct_size = 3, .ndims = 1, .cells = {9}},
    };
    hem_grid *grid = NULL;
    for (size_t i = 0; i < COUNT(wrong); i++)
        ck_assert_msg(hem_grid_create(world, &wrong[i], &grid) == HEM_ERR_ARGUMENT && !grid,
                      "options %zu were not refused", i);
    ASSERT_REFUSED(hem_grid_create(world, NULL, &grid));
    ASSERT_REFUSED(hem_grid_create(world, &line, NULL));

    int value = 0;
    ASSERT_OK(hem_grid_create(world, &line, &grid));
    ASSERT_REFUSED(hem_grid_ranks(NULL, &value));
    ASSERT_REFUSED(hem_grid_ranks(grid, NULL));
    ASSERT_REFUSED(hem_grid_coords(grid, world_size, &value));
    ASSERT_REFUSED(hem_grid_coords(grid, -1, &value));
    ASSERT_REFUSED(hem_grid_coords(grid, 0, NULL));
    ASSERT_REFUSED(hem_grid_rank_at(grid, NULL, &value));
    ASSERT_REFUSED(hem_grid_rank_at(grid, &value, NULL));
    ASSERT_REFUSED(hem_grid_neighbor(grid, 1, 1, &value));
    ASSERT_REFUSED(hem_grid_neighbor(grid, -1, 1, &value));
    ASSERT_REFUSED(hem_grid_neighbor(grid, 0, 1, NULL));
    ASSERT_OK(hem_grid_free(grid));
}

START_TEST(fields)
{
    const hem_field good = field_square(world, 9).field;
    const hem_field wrong[] = {
        {.type = HEM_F64},
        {.grid = good.grid},
        {.grid = good.grid, .type = 99},
        {.grid = good.grid, .type = HEM_F64, .components = -1},
        {.grid = good.grid, .type = HEM_F64, .ghost = {{1, 1}, {1, -1}}},
        {.grid = good.grid, .type = HEM_F64, .struct_size = 3},
    };
    hem_plan *plan = NULL;
    for (size_t i = 0; i < COUNT(wrong); i++)
        ck_assert_msg(hem_halo_plan(world, &wrong[i], 1, &plan) == HEM_ERR_ARGUMENT && !plan,
                      "field %zu was not refused", i);
    ASSERT_REFUSED(hem_halo_plan(world, NULL, 1, &plan));
    ASSERT_REFUSED(hem_halo_plan(world, &good, 1, NULL));
}

START_TEST(transfers)
{
    hem_plan *plan = NULL;
    ASSERT_REFUSED(hem_message_plan(world, &(hem_transfer){.peer = world_size}, 1, &plan));
    ASSERT_REFUSED(hem_message_plan(world, &(hem_transfer){.peer = HEM_ANY_SOURCE}, 1, &plan));
    ASSERT_REFUSED(hem_message_plan(world, NULL, 1, &plan));
    ASSERT_REFUSED(hem_message_plan(world, NULL, 0, NULL));
    ck_assert_ptr_null(plan);
}

START_TEST(a_plan_in_the_wrong_state)
{
    const test_field square = field_square(world, 9);
    hem_field unbound = square.field;
    unbound.data = NULL;
    hem_plan *plan = NULL;
    ASSERT_REFUSED(hem_plan_bind(NULL, 0, square.field.data));
    ASSERT_REFUSED(hem_plan_start(NULL));
    ASSERT_REFUSED(hem_plan_wait(NULL));
    ASSERT_REFUSED(hem_plan_run(NULL));

    ASSERT_OK(hem_halo_plan(world, &unbound, 1, &plan));
    ASSERT_REFUSED(hem_plan_start(plan));
    ASSERT_REFUSED(hem_plan_bind(plan, 1, square.field.data));
    ASSERT_OK(hem_plan_bind(plan, 0, square.field.data));
    ASSERT_REFUSED(hem_plan_wait(plan));

    field_fill(&square, 1);
    ASSERT_OK(hem_plan_start(plan));
    ASSERT_REFUSED(hem_plan_start(plan));
    ASSERT_REFUSED(hem_plan_run(plan));
    ASSERT_REFUSED(hem_plan_bind(plan, 0, buffer_new(square.bytes)));
    ASSERT_REFUSED(hem_plan_free(plan));
    ASSERT_OK(hem_plan_wait(plan));
    field_assert_exchanged(&square, 1);
    ASSERT_OK(hem_plan_free(plan));
}

START_TEST(a_receive_that_overlaps_a_send)
{
    char data[16];
    const hem_transfer overlapping[] = {
        {.peer = next_rank, .data = data, .bytes = 8},
        {.peer = previous_rank, .receive = true, .data = data + 7, .bytes = 8}};
    hem_plan *plan = NULL;
    ASSERT_REFUSED(hem_message_plan(world, overlapping, 2, &plan));
}

Suite *arguments_suite(void)
{
    return JOB_SUITE("arguments", a_null_team, messages, active_messages, collectives, grids,
                     fields, transfers, a_plan_in_the_wrong_state, a_receive_that_overlaps_a_send);
}

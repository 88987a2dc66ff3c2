/* Making, using and freeing teams. */
#include "nodes.h"
#include "suites.h"
#include "support/field.h"

enum { MOST_TEAMS = 1024, GREETING = 3 };

typedef struct {
    int count, source, value;
    const hem_team *team;
} inbox;

static void note(const hem_am *message, void *arg)
{
    inbox *const box = arg;
    *box = (inbox){.count = box->count + 1, .source = message->source, .team = message->team};
    memcpy(&box->value, message->header, sizeof box->value);
}

static bool has_mail(void *arg)
{
    return ((const inbox *)arg)->count > 0;
}

static int neighbor(const hem_team *team, int distance)
{
    return (hem_rank(team) + hem_size(team) + distance) % hem_size(team);
}

/* With wildcards, so that any other message would be taken instead. */
static void pass_messages(hem_team *team)
{
    const int me = hem_rank_in_world(team, hem_rank(team)), previous = neighbor(team, -1);
    int theirs = -1;
    hem_message got;
    ASSERT_OK(hem_sendrecv(team, &me, sizeof me, neighbor(team, 1), GREETING, &theirs,
                           sizeof theirs, HEM_ANY_SOURCE, HEM_ANY_TAG, &got));
    ASSERT_MESSAGE(got, previous, GREETING, sizeof me);
    ck_assert_int_eq(theirs, hem_rank_in_world(team, previous));

    inbox box = {0};
    ASSERT_OK(hem_am_register(team, GREETING, note, &box));
    ASSERT_OK(hem_am_send(team, neighbor(team, 1), GREETING, &me, sizeof me, NULL, 0));
    ASSERT_OK(hem_progress_until(team, has_mail, &box));
    ASSERT_OK(hem_am_register(team, GREETING, NULL, NULL));
    ASSERT_OK(hem_barrier(team));
    ck_assert(box.count == 1 && box.team == team && box.source == previous && box.value == theirs);
}

static void use(hem_team *team)
{
    pass_messages(team);
    uint64_t state = (uint64_t)hem_rank_in_world(team, 0);
    for (hem_collective_kind kind = HEM_BARRIER; kind <= HEM_ALLTOALLV; kind++)
        trial_run(team, recipe_draw(&state, team, kind, kind % 3 ? 20 : 5000, NULL),
                  kind % 5 ? BY_NAME : BY_PLAN);
    const test_field square = field_square(team, 20);
    hem_plan *plan = NULL;
    ASSERT_OK(hem_halo_plan(team, &square.field, 1, &plan));
    field_fill(&square, 1);
    ASSERT_OK(hem_plan_run(plan));
    field_assert_exchanged(&square, 1);
}

/* Colors from -1 up, and keys that often tie. NULL for a rank that is left out. */
static hem_team *split_at_random(hem_team *team, uint64_t state, int colors)
{
    const int size = hem_size(team), me = hem_rank(team);
    int *const color = buffer_new((size_t)size * sizeof *color);
    int *const key = buffer_new((size_t)size * sizeof *key);
    for (int rank = 0; rank < size; rank++) {
        color[rank] = draw(&state, 6) == 0 ? -1 - rank : draw(&state, colors) * 1000;
        key[rank] = (const int[]){INT32_MIN, 0, INT32_MAX}[draw(&state, 3)];
    }
    hem_team *part = team;
    ASSERT_OK(hem_team_split(team, color[me], key[me], &part));
    ck_assert((color[me] < 0) == (part == NULL));
    int members = 0;
    for (int rank = 0; part && rank < size; rank++) {
        if (color[rank] != color[me])
            continue;
        int place = 0;
        for (int other = 0; other < size; other++)
            place += color[other] == color[me] &&
                     (key[other] == key[rank] ? other < rank : key[other] < key[rank]);
        ck_assert_int_eq(hem_rank_in_world(part, place), hem_rank_in_world(team, rank));
        ck_assert((rank == me) == (place == hem_rank(part)));
        members++;
    }
    ck_assert_int_eq(hem_size(part), part ? members : -1);
    ck_assert(hem_rank_in_world(part, members) == -1 && hem_rank_in_world(part, -1) == -1);
    return part;
}

START_TEST(nested_splits_outlive_their_parents)
{
    for (int round = 0; round < (effort == BRIEF ? 2 : 4); round++) {
        hem_team *const part = split_at_random(world, (uint64_t)round + 1, 1 + round % 2);
        if (!part)
            continue;
        hem_team *const inner = split_at_random(part, (uint64_t)round + 100, 1 + round / 2);
        use(part);
        ASSERT_OK(hem_team_free(part));
        if (inner)
            use(inner);
        ASSERT_OK(hem_team_free(inner));
    }
}

START_TEST(nodes_have_teams_which_finalize_frees)
{
    hem_team *const other = job_reversed_world((hem_options){0}), *backwards = NULL, *node = NULL;
    nodes_pretend(other, ROUND_ROBIN_NODES);
    ASSERT_OK(hem_team_split(other, 0, -hem_rank(other), &backwards));
    ASSERT_OK(hem_team_node(backwards, &node));
    int members = 0;
    for (int rank = world_size - 1; rank >= 0; rank--)
        if (nodes_same(other, rank, hem_rank(other)))
            ck_assert_int_eq(hem_rank_in_world(node, members++), rank);
    ck_assert_int_eq(hem_size(node), members);
    ck_assert_int_eq(hem_node_size(backwards), members);
    ck_assert_int_eq(hem_rank_in_world(node, hem_node_rank(backwards)), hem_rank(other));
    ck_assert(hem_node_rank(NULL) == -1 && hem_node_size(NULL) == -1);
    use(node);
    use(backwards);
    ASSERT_OK(hem_send(node, "left over", 9, neighbor(node, 1), 0));
    ASSERT_STATUS(hem_finalize(node), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("use hem_team_free");
    ASSERT_STATUS(hem_team_free(other), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("hem_finalize");
    ASSERT_OK(hem_finalize(other));
}

START_TEST(rows_and_columns_of_a_grid)
{
    hem_grid *grid = NULL;
    int ranks[2], mine[2];
    ASSERT_OK(hem_grid_create(world, &(hem_grid_options){.ndims = 2, .cells = {60, 60}}, &grid));
    ASSERT_OK(hem_grid_ranks(grid, ranks));
    ASSERT_OK(hem_grid_coords(grid, my_rank, mine));
    hem_team *line = NULL;
    for (int axis = 0; axis < 2; axis++) {
        ASSERT_OK(hem_grid_team(grid, axis, &line));
        ck_assert(hem_size(line) == ranks[axis] && hem_rank(line) == mine[axis]);
        for (int i = 0; i < ranks[axis]; i++)
            ck_assert_int_eq(hem_rank_in_world(line, i),
                             axis == 0 ? i * ranks[1] + mine[1] : mine[0] * ranks[1] + i);
        use(line);
        ASSERT_OK(hem_team_free(line));
    }
    ASSERT_STATUS(hem_grid_team(grid, 2, &line), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("axis");
    ASSERT_OK(hem_grid_free(grid));
}

static hem_team *copy_of(hem_team *team)
{
    hem_team *copy = NULL;
    ASSERT_OK(hem_team_dup(team, &copy));
    ck_assert(hem_rank(copy) == hem_rank(team) && hem_size(copy) == hem_size(team));
    return copy;
}

/* Nobody receives or handles these. A long blocking send returns only if it is to oneself. */
static void litter(hem_team *team)
{
    static const size_t sizes[] = {0, INLINE_BYTES, RENDEZVOUS_BYTES};
    const int stray = -1;
    void *const data = buffer_new(RENDEZVOUS_BYTES);
    ASSERT_OK(hem_send(team, data, INLINE_BYTES, neighbor(team, 1), GREETING));
    for (size_t i = 0; i < COUNT(sizes); i++) {
        ASSERT_OK(hem_send(team, data, sizes[i], hem_rank(team), GREETING));
        for (int distance = 0; distance < 2; distance++)
            ASSERT_OK(hem_am_send(team, neighbor(team, distance), GREETING, &stray, sizeof stray,
                                  data, sizes[i]));
    }
}

START_TEST(traffic_stays_in_its_team_and_goes_with_it)
{
    hem_team *const first = copy_of(world), *second = copy_of(world);
    litter(first);
    for (int round = 0; round < 4; round++) {
        pass_messages(world);
        pass_messages(second);
        if (my_rank == round % world_size)
            dawdle(2);
        litter(second);
        ASSERT_OK(hem_team_free(second));
        second = copy_of(round % 2 ? world : first);
    }
    ASSERT_OK(hem_team_free(first));
    ASSERT_OK(hem_team_free(second));
}

START_TEST(handlers_go_with_their_team)
{
    inbox box = {0};
    hem_team *team = copy_of(world);
    ASSERT_OK(hem_am_register(team, GREETING, note, &box));
    ASSERT_OK(hem_team_free(team));
    team = copy_of(world);
    litter(team);
    ASSERT_OK(hem_barrier(team));
    ASSERT_OK(hem_team_free(team));
    ck_assert_int_eq(box.count, 0);
}

/* Freeing counts messages, so one that is counted wrongly would keep it from ending. */
START_TEST(canceled_truncated_and_empty_transfers_do_not_hold_a_team)
{
    hem_team *const team = copy_of(world);
    hem_request *request = NULL;
    char byte;
    ASSERT_OK(hem_irecv(team, &byte, 1, HEM_ANY_SOURCE, 1, &request));
    ASSERT_OK(hem_cancel(request));
    ASSERT_STATUS(hem_wait(&request, NULL), HEM_ERR_CANCELED);
    ASSERT_OK(hem_sendrecv(team, "a", 1, HEM_NO_RANK, 0, &byte, 1, HEM_NO_RANK, 0, NULL));
    ASSERT_STATUS(hem_sendrecv(team, buffer_new(RENDEZVOUS_BYTES), RENDEZVOUS_BYTES, next_rank, 0,
                               &byte, 1, previous_rank, 0, NULL),
                  HEM_ERR_TRUNCATED);
    ASSERT_OK(hem_send(team, "a", 1, next_rank, 2));
    ASSERT_OK(hem_probe(team, previous_rank, 2, NULL));
    ASSERT_OK(hem_team_free(team));
}

START_TEST(plans_of_two_teams_run_at_once)
{
    hem_team *const teams[] = {copy_of(world), copy_of(world)};
    hem_plan *plans[2];
    trial trials[2];
    for (int i = 0; i < 2; i++) {
        trials[i] = trial_new(teams[i], (recipe){.kind = HEM_ALLTOALL, .count = 50}, i);
        ASSERT_OK(hem_collective_plan(teams[i], &trials[i].call, &plans[i]));
    }
    for (int i = 0; i < 2; i++)
        ASSERT_OK(hem_plan_start(plans[(i + my_rank) % 2]));
    for (int i = 0; i < 2; i++) {
        ASSERT_OK(hem_plan_wait(plans[i]));
        trial_end(&trials[i]);
        ASSERT_OK(hem_team_free(teams[i]));
    }
}

static void assert_busy(hem_team *team)
{
    ASSERT_STATUS(hem_team_free(team), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("a request or a running plan");
}

START_TEST(a_team_that_is_busy_on_one_rank_stays_on_all)
{
    hem_team *const team = copy_of(world);
    hem_request *request = NULL;
    if (my_rank == world_size - 1)
        ASSERT_OK(hem_irecv(team, NULL, 0, 0, 1, &request));
    assert_busy(team);
    if (my_rank == 0)
        ASSERT_OK(hem_send(team, NULL, 0, world_size - 1, 1));
    ASSERT_OK(hem_wait(&request, NULL));

    hem_plan *plan = NULL;
    ASSERT_OK(hem_collective_plan(team, &(hem_collective){.kind = HEM_BARRIER}, &plan));
    if (my_rank == 0)
        ASSERT_OK(hem_plan_start(plan));
    assert_busy(team);
    ASSERT_OK(my_rank == 0 ? hem_plan_wait(plan) : hem_plan_run(plan));
    pass_messages(team);
    ASSERT_OK(hem_team_free(team));
}

START_TEST(a_missing_output_on_one_rank_fails_on_all)
{
    hem_team *part = NULL;
    ASSERT_STATUS(hem_team_split(world, 0, 0, my_rank == 0 ? NULL : &part), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("part is NULL");
    ASSERT_STATUS(hem_team_node(NULL, &part), HEM_ERR_ARGUMENT);
    ck_assert_ptr_null(part);
    ASSERT_OK(hem_team_free(NULL));
}

START_TEST(a_rank_can_be_in_1024_teams)
{
    if (effort == BRIEF)
        return;
    hem_team *teams[MOST_TEAMS] = {world}, *extra = NULL;
    for (int i = 1; i < MOST_TEAMS; i++)
        ASSERT_OK(hem_team_dup(teams[i - 1], &teams[i]));
    ASSERT_STATUS(hem_team_dup(world, &extra), HEM_ERR_UNSUPPORTED);
    ASSERT_ERROR_SAYS("1024 teams");
    litter(teams[MOST_TEAMS / 2 - 1]);
    pass_messages(teams[MOST_TEAMS - 1]);
    ASSERT_OK(hem_team_free(teams[500]));
    teams[500] = copy_of(world);
    for (int i = 1; i < MOST_TEAMS; i++)
        ASSERT_OK(hem_team_free(teams[i]));
}

/* The others go on to a call of the whole world meanwhile, whose messages must not be mistaken. */
START_TEST(members_alone_make_a_team_from_a_list)
{
    int *const ranks = buffer_new((size_t)world_size * sizeof *ranks), count = 0;
    hem_team *copy = NULL, *part = NULL;
    for (int rank = world_size - 1; rank >= 0; rank--)
        if (rank % 3 != 1)
            ranks[count++] = rank;
    dawdle(my_rank % 3 != 1 ? 5 : 0);
    ASSERT_STATUS(hem_team_create(world, ranks, count, &part),
                  my_rank % 3 != 1 ? HEM_OK : HEM_ERR_ARGUMENT);
    ASSERT_OK(hem_team_dup(world, &copy));
    for (int i = 0; part && i < count; i++)
        ck_assert_int_eq(hem_rank_in_world(part, i), ranks[i]);
    if (part)
        use(part);
    ASSERT_OK(hem_team_free(part));
    ASSERT_OK(hem_team_free(copy));
}

START_TEST(a_bad_list_makes_no_team)
{
    hem_team *part = NULL;
    ASSERT_STATUS(hem_team_create(world, (int[]){my_rank}, 0, &part), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_team_create(world, (int[]){world_size}, 1, &part), HEM_ERR_ARGUMENT);
    ASSERT_STATUS(hem_team_create(world, (int[]){my_rank, my_rank}, 2, &part), HEM_ERR_ARGUMENT);
    if (world_size > 1 && my_rank < 2) {
        ASSERT_ERROR_SAYS("listed twice");
        ASSERT_STATUS(hem_team_create(world, (int[]){my_rank, !my_rank}, 2, &part),
                      HEM_ERR_MISMATCH);
    }
    ck_assert_ptr_null(part);
}

Suite *teams_suite(void)
{
    return JOB_SUITE("teams", members_alone_make_a_team_from_a_list, a_bad_list_makes_no_team,
                     nested_splits_outlive_their_parents, nodes_have_teams_which_finalize_frees,
                     rows_and_columns_of_a_grid, traffic_stays_in_its_team_and_goes_with_it,
                     handlers_go_with_their_team,
                     canceled_truncated_and_empty_transfers_do_not_hold_a_team,
                     plans_of_two_teams_run_at_once, a_team_that_is_busy_on_one_rank_stays_on_all,
                     a_missing_output_on_one_rank_fails_on_all, a_rank_can_be_in_1024_teams);
}

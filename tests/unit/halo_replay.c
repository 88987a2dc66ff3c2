/* Halo plans of 4,096 ranks, made by the library's pure functions and played in one process. */
#include "halo/match.h"
#include "replay.h"

#include <check.h>

enum { RANKS = 4096, SIDE = 16, DIMS = 3, GHOST = 2, UNOWNED = -1 };
static const int64_t CELLS[DIMS] = {67, 48, 50};
static const bool PERIODIC[DIMS] = {true, false, true};

typedef struct {
    hem_grid grid;
    hem_coupling coupling;
    hem_matches matches, questions;
    char *array;
} rank_state;

static rank_state *states;
static replay_rank *ranks;

/* Gives every rank the records of all ranks' `member` that are addressed to it. */
#define ROUTE(member)                                                                              \
    do {                                                                                           \
        __typeof__(states->member) all = {0};                                                      \
        for (int rank = 0; rank < RANKS; rank++) {                                                 \
            HEM_EACH (record, states[rank].member)                                                 \
                HEM_PUSH(all, *record);                                                            \
            states[rank].member.count = 0;                                                         \
        }                                                                                          \
        HEM_EACH (record, all)                                                                     \
            HEM_PUSH(states[record->to].member, *record);                                          \
        free(all.at);                                                                              \
    } while (0)

/* Rows of blocks are shifted against each other along the last axis, and ranks are shuffled. */
static hem_box brick(int rank)
{
    const int place = rank * 1237 % RANKS;
    const int64_t at[DIMS] = {place / SIDE / SIDE, place / SIDE % SIDE, place % SIDE};
    hem_box box = {0};
    for (int axis = 0; axis < DIMS; axis++) {
        const int64_t shift = axis == DIMS - 1 ? (at[0] + at[1]) % 3 : 0;
        const int64_t end = (at[axis] + 1) * CELLS[axis] / SIDE + shift;
        box.start[axis] = at[axis] == 0 ? 0 : at[axis] * CELLS[axis] / SIDE + shift;
        box.count[axis] = HEM_LESSER(end, CELLS[axis]) - box.start[axis];
    }
    return box;
}

static int64_t array_cells(int rank)
{
    const int64_t *const count = states[rank].grid.blocks.at->count;
    return (count[0] + 2L * GHOST) * (count[1] + 2L * GHOST) * (count[2] + 2L * GHOST);
}

/* The global number of what lies at a place of a rank's array. */
static int64_t cell_at(int rank, int64_t place, bool *is_ghost)
{
    const hem_box *const block = states[rank].grid.blocks.at;
    int64_t number = 0, weight = 1;
    *is_ghost = false;
    for (int axis = DIMS - 1; axis >= 0; weight *= CELLS[axis--]) {
        const int64_t extent = block->count[axis] + 2L * GHOST, local = place % extent - GHOST;
        const int64_t index = block->start[axis] + local;
        place /= extent;
        *is_ghost |= local < 0 || local >= block->count[axis];
        if (!PERIODIC[axis] && (index < 0 || index >= CELLS[axis]))
            return UNOWNED;
        number += (index + CELLS[axis]) % CELLS[axis] * weight;
    }
    return number;
}

static void describe(int rank, bool bricks)
{
    const hem_box own = brick(rank);
    hem_grid_options options = {.ndims = DIMS, .owned = bricks ? &own : NULL};
    memcpy(options.cells, CELLS, sizeof CELLS);
    memcpy(options.periodic, PERIODIC, sizeof PERIODIC);
    rank_state *const state = &states[rank];
    ck_assert(hem_grid_describe(&state->grid, &options, rank, RANKS) == HEM_OK);
    const hem_field field = {.grid = &state->grid,
                             .type = HEM_I64,
                             .ghost = {{GHOST, GHOST}, {GHOST, GHOST}, {GHOST, GHOST}},
                             .corners = true};
    ck_assert(hem_layout_init(&state->coupling.owner, &field) == HEM_OK);
    state->coupling.wanter = state->coupling.owner;
    ck_assert(hem_reducer_for(HEM_I64, HEM_SUM, &state->coupling.reducer) == HEM_OK);
    int64_t *const cells = calloc((size_t)array_cells(rank), sizeof *cells);
    state->array = (char *)cells;
    ranks[rank].buffers = &state->array;
}

static void make_plans(bool bricks, bool back)
{
    states = calloc(RANKS, sizeof *states);
    ranks = calloc(RANKS, sizeof *ranks);
    for (int rank = 0; rank < RANKS; rank++)
        describe(rank, bricks);
    ROUTE(grid.directory);
    for (rank_state *state = states; state < states + RANKS; state++) {
        ck_assert(hem_directory_build(&state->grid.directory, DIMS) == HEM_OK);
        ck_assert(hem_match_wants(&state->coupling, 0, (int)(state - states), &state->matches,
                                  &state->questions) == HEM_OK);
        /* What a rank holds depends on its surroundings, and not on the size of the job. */
        ck_assert_uint_le(state->grid.directory.count, 64);
    }
    ROUTE(questions);
    for (rank_state *state = states; state < states + RANKS; state++)
        ck_assert(hem_match_answer(&state->coupling, &state->questions, &state->matches) == HEM_OK);
    ROUTE(matches);
    for (int rank = 0; rank < RANKS; rank++) {
        hem_halo_steps(&states[rank].coupling, 1, &states[rank].matches, rank, back,
                       &ranks[rank].schedule);
        ck_assert(hem_schedule_seal(&ranks[rank].schedule) == HEM_OK);
    }
}

static void free_plans(void)
{
    for (int rank = 0; rank < RANKS; rank++) {
        free(states[rank].grid.blocks.at);
        free(states[rank].grid.directory.at);
        free(states[rank].matches.at);
        free(states[rank].questions.at);
        free(states[rank].array);
        hem_schedule_release(&ranks[rank].schedule);
    }
    free(states);
    free(ranks);
}

typedef void visitor(int64_t *value, int64_t cell, bool is_ghost, int64_t *totals);

static void visit_cells(visitor *visit, int64_t *totals)
{
    for (int rank = 0; rank < RANKS; rank++)
        for (int64_t place = 0; place < array_cells(rank); place++) {
            bool is_ghost;
            const int64_t cell = cell_at(rank, place, &is_ghost);
            visit((int64_t *)(void *)states[rank].array + place, cell, is_ghost || cell == UNOWNED,
                  totals);
        }
}

static void number_owned(int64_t *value, int64_t cell, bool is_ghost, int64_t *totals)
{
    (void)totals;
    *value = is_ghost ? UNOWNED : cell;
}

static void expect_number(int64_t *value, int64_t cell, bool is_ghost, int64_t *totals)
{
    (void)is_ghost, (void)totals;
    if (*value != cell)
        ck_abort_msg("a copy of cell %ld holds %ld", cell, *value);
}

START_TEST(every_ghost_is_filled)
{
    make_plans(_i, false);
    visit_cells(number_owned, NULL);
    const replay_result result = replay(ranks, RANKS, NULL);
    ck_assert_pstr_eq(result.problem, NULL);
    ck_assert_uint_eq(result.rounds, 1);
    if (!_i)
        ck_assert_uint_eq(result.transfers_sent, 26);
    visit_cells(expect_number, NULL);
    free_plans();
}
END_TEST

static void deposit(int64_t *value, int64_t cell, bool is_ghost, int64_t *totals)
{
    (void)is_ghost;
    static int64_t next;
    *value = ++next;
    if (cell != UNOWNED)
        totals[cell] += *value;
}

static void expect_total(int64_t *value, int64_t cell, bool is_ghost, int64_t *totals)
{
    if (!is_ghost && *value != totals[cell])
        ck_abort_msg("cell %ld holds %ld, not %ld", cell, *value, totals[cell]);
}

START_TEST(every_ghost_reaches_its_owner)
{
    int64_t *const totals = calloc((size_t)(CELLS[0] * CELLS[1] * CELLS[2]), sizeof *totals);
    make_plans(_i, true);
    visit_cells(deposit, totals);
    const replay_result result = replay(ranks, RANKS, NULL);
    ck_assert_pstr_eq(result.problem, NULL);
    visit_cells(expect_total, totals);
    free_plans();
    free(totals);
}
END_TEST

int main(void)
{
    Suite *const suite = suite_create("halo replay");
    TCase *const cases = tcase_create("4096 ranks");
    tcase_add_loop_test(cases, every_ghost_is_filled, 0, 2);
    tcase_add_loop_test(cases, every_ghost_reaches_its_owner, 0, 2);
    suite_add_tcase(suite, cases);
    SRunner *const runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}

/* Grids that are dealt by node: faces counted on made-up machines, and every call on a real job. */
#include "halo/space.h"
#include "support/job.h"
#include "team/team.h"

#include <stdio.h>

typedef struct {
    int size, per_node;
    enum { BLOCKED, ROUND_ROBIN, UNEVEN } placement;
} machine;

/* The numbers are scrambled, as those of real nodes are. */
static uint64_t node_of(const void *arg, int rank)
{
    const machine *const it = arg;
    int node =
        it->placement == ROUND_ROBIN ? rank % (it->size / it->per_node) : rank / it->per_node;
    /* Three nodes in place of two, with 2, 5 and 9 sixteenths of their ranks. */
    const int sixteenth = rank % (2 * it->per_node) * 8 / it->per_node;
    if (it->placement == UNEVEN)
        node = node / 2 * 3 + (sixteenth >= 2) + (sixteenth >= 7);
    return (uint64_t)node * 0x9e3779b97f4a7c15U;
}

static int faces_between_nodes(const hem_space *space, const machine *it)
{
    int faces = 0;
    for (int block = 0; block < it->size; block++)
        for (int axis = space->dims - 1, stride = 1; axis >= 0; stride *= space->ranks[axis--]) {
            const bool last = block / stride % space->ranks[axis] == space->ranks[axis] - 1;
            const int next = block + (last ? 1 - space->ranks[axis] : 1) * stride;
            faces +=
                (!last || space->periodic[axis]) && node_of(it, hem_space_owner(space, block)) !=
                                                        node_of(it, hem_space_owner(space, next));
        }
    return faces;
}

static int faces_by_node(int x, int y, int z, bool periodic, int per_node, unsigned placement)
{
    const machine it = {x * y * z, per_node, placement};
    const hem_grid_options options = {.ndims = 3,
                                      .cells = {32L * x, 32L * y, 32L * z},
                                      .periodic = {periodic, periodic, periodic},
                                      .ranks = {x, y, z}};
    hem_space space;
    ASSERT_OK(hem_space_init(&space, &options, it.size));
    const int plain = faces_between_nodes(&space, &it);
    ASSERT_OK(hem_bricks_deal(&space, it.size, node_of, &it));
    int strays = 0;
    for (int rank = 0; rank < it.size; rank++)
        strays += space.rank_of[space.block_of[rank]] != rank ||
                  (per_node == it.size && space.block_of[rank] != rank);
    ck_assert_int_eq(strays, 0);
    const int faces = faces_between_nodes(&space, &it);
    printf("%dx%dx%d, periodic %d, %d a node, placement %u: %d faces leave a node, by node %d\n", x,
           y, z, periodic, per_node, placement, plain, faces);
    free(space.block_of);
    return faces;
}

/* The fewest that equal bricks allow, by trying every shape. */
static int fewest_faces(int x, int y, int z, bool periodic, int per_node)
{
    const int sides[] = {x, y, z};
    int fewest = INT32_MAX;
    for (int a = 1; a <= x; a++)
        for (int b = 1; b <= y; b++) {
            const int brick[] = {a, b, per_node / a / b};
            if (a * b * brick[2] != per_node || x % a != 0 || y % b != 0 || z % brick[2] != 0)
                continue;
            int faces = 0;
            for (int axis = 0; axis < 3; axis++) {
                const int along = sides[axis] / brick[axis];
                faces += (along - !(periodic && along > 1)) * (x * y * z / sides[axis]);
            }
            fewest = HEM_LESSER(fewest, faces);
        }
    return fewest;
}

START_TEST(equal_nodes_come_within_a_tenth_of_the_best_bricks)
{
    static const int cases[][4] = {{16, 16, 16, 128}, {16, 16, 8, 128}, {12, 12, 12, 64},
                                   {12, 8, 8, 48},    {24, 16, 8, 192}, {30, 20, 1, 24},
                                   {4, 3, 2, 24},     {3, 2, 2, 1}};
    for (size_t i = (size_t)my_rank; i < COUNT(cases); i += (size_t)world_size)
        for (unsigned variant = 0; variant < 4; variant++) {
            const int *const c = cases[i];
            ck_assert_int_le(faces_by_node(c[0], c[1], c[2], variant / 2, c[3], variant % 2),
                             fewest_faces(c[0], c[1], c[2], variant / 2, c[3]) * 11 / 10);
        }
}

START_TEST(uneven_nodes_are_nearly_as_good)
{
    if (my_rank != 0)
        return;
    /* No node is smaller than 16 here, and the mean is 85. */
    ck_assert_int_le(faces_by_node(16, 16, 16, true, 128, UNEVEN),
                     fewest_faces(16, 16, 16, true, 64) * 9 / 8);
    /* The last node has 104. */
    ck_assert_int_le(faces_by_node(10, 10, 10, false, 128, BLOCKED),
                     fewest_faces(10, 10, 10, false, 125) * 3 / 2);
}

enum { SIDE = 3, ROWS = 3, COLUMNS = 2 };

/* Two nodes of three ranks, or else three that have 1, 3 and 2. */
static hem_team *pretended_world(bool round_robin)
{
    hem_team *const team = job_reversed_world((hem_options){0});
    for (int rank = 0; rank < team->size; rank++) {
        /* All ranks write the same into the table that they share. */
        uint64_t *const node = &team->net->node.ranks[rank].at.node;
        *node = *node / 8 * 8 + (uint64_t)(round_robin ? rank % 2 : (rank > 0) * (2 - rank % 2));
    }
    return team;
}

static void check_places(hem_team *team, const hem_grid *grid)
{
    int mine[2], all[ROWS * COLUMNS][2], coords[2], rank, moved = 0;
    const hem_box block = hem_grid_block(grid, 0);
    for (int axis = 0; axis < 2; axis++)
        mine[axis] = (int)block.start[axis] / SIDE;
    ASSERT_OK(hem_allgather(team, mine, all, sizeof mine));
    for (int other = 0; other < ROWS * COLUMNS; other++) {
        ASSERT_OK(hem_grid_coords(grid, other, coords));
        ASSERT_OK(hem_grid_rank_at(grid, all[other], &rank));
        ck_assert(rank == other && memcmp(coords, all[other], sizeof coords) == 0);
        moved += coords[0] * COLUMNS + coords[1] != other;
    }
    ck_assert_int_gt(moved, 0);
    for (int axis = 0; axis < 2; axis++) {
        const int along = axis == 0 ? ROWS : COLUMNS;
        ASSERT_OK(hem_grid_neighbor(grid, axis, 1, &rank));
        ck_assert(all[rank][axis] == (mine[axis] + 1) % along && all[rank][!axis] == mine[!axis]);
        hem_team *line;
        ASSERT_OK(hem_grid_team(grid, axis, &line));
        ck_assert_int_eq(hem_size(line), along);
        for (int place = 0; place < along; place++) {
            const int *const there = all[hem_rank_in_world(line, place)];
            ck_assert(there[axis] == place && there[!axis] == mine[!axis]);
        }
    }
}

static int cell_at(const hem_grid *grid, int row, int column)
{
    const hem_box block = hem_grid_block(grid, 0);
    return (int)((block.start[0] + row + (int64_t)ROWS * SIDE) % ((int64_t)ROWS * SIDE) * 100 +
                 (block.start[1] + column + (int64_t)COLUMNS * SIDE) % ((int64_t)COLUMNS * SIDE));
}

/* From the plain order into the bricks, and then into their ghosts. */
static void check_plans(hem_team *team, const hem_grid *plain, const hem_grid *grid)
{
    int32_t before[SIDE][SIDE], after[SIDE + 2][SIDE + 2] = {{0}};
    for (int i = 0; i < SIDE * SIDE; i++)
        before[i / SIDE][i % SIDE] = cell_at(plain, i / SIDE, i % SIDE);
    const hem_field from = {.grid = plain, .data = before, .type = HEM_I32};
    const hem_field to = {
        .grid = grid, .data = after, .type = HEM_I32, .ghost = {{1, 1}, {1, 1}}, .corners = true};
    hem_plan *move, *halo;
    ASSERT_OK(hem_redistribute_plan(team, &from, &to, 1, HEM_REPLACE, &move));
    ASSERT_OK(hem_halo_plan(team, &to, 1, &halo));
    ASSERT_OK(hem_plan_run(move));
    ASSERT_OK(hem_plan_run(halo));
    for (int row = -1; row <= SIDE; row++)
        for (int column = -1; column <= SIDE; column++)
            ck_assert_int_eq(after[row + 1][column + 1], cell_at(grid, row, column));
}

static const hem_grid_options OPTIONS = {.ndims = 2,
                                         .cells = {(int64_t)ROWS * SIDE, (int64_t)COLUMNS *SIDE},
                                         .periodic = {true, true},
                                         .ranks = {ROWS, COLUMNS},
                                         .by_node = true};

START_TEST(every_call_follows_the_blocks)
{
    for (int round_robin = 0; round_robin < 2; round_robin++) {
        hem_team *const team = pretended_world(round_robin);
        hem_grid *plain, *grid;
        ASSERT_OK(hem_grid_create(team, &OPTIONS, &grid));
        /* As a program built against 1.0 calls it: what lies behind its struct is not read. */
        ASSERT_OK((hem_grid_create)(team, &OPTIONS, &plain));
        ck_assert_int_eq(hem_grid_block(plain, 0).start[0], (int64_t)(team->rank / COLUMNS) * SIDE);
        ck_assert_int_eq(hem_grid_block(plain, 0).start[1], (int64_t)(team->rank % COLUMNS) * SIDE);
        check_places(team, grid);
        check_plans(team, plain, grid);
        ASSERT_OK(hem_finalize(team));
    }
}

START_TEST(misuse_is_refused_on_all_ranks)
{
    hem_grid *grid;
    hem_grid_options options = OPTIONS;
    options.by_node = my_rank == 1;
    ASSERT_STATUS(hem_grid_create(world, &options, &grid), HEM_ERR_MISMATCH);
    ASSERT_ERROR_SAYS("by_node");
    options.owned = &(hem_box){0};
    ASSERT_STATUS(hem_grid_create(world, &options, &grid), HEM_ERR_ARGUMENT);
    ASSERT_ERROR_SAYS("hem_grid_create: ");
    ASSERT_ERROR_SAYS("by_node is for a grid that hem splits");
}

int main(void)
{
    Suite *const suite = JOB_SUITE("bricks", equal_nodes_come_within_a_tenth_of_the_best_bricks,
                                   uneven_nodes_are_nearly_as_good, every_call_follows_the_blocks,
                                   misuse_is_refused_on_all_ranks);
    return job_run(&suite, 1);
}

/* Particles share their charge among the four nodes around them (cloud in cell) on a periodic grid.
   What lands on another rank's nodes gets there by the reverse exchange. The nodes must then have
   the particles' charge and moments. Run: hem_run -n 4 ./deposit */
#include <hem.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 16, PARTICLES_PER_CELL = 5, MOMENTS = 4 };

/* Room for any block: its cells, one more node, and a ghost on each side. */
static double charge[N + 3][N + 3];

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "deposit: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Distances from node (3, 5), the short way round, are linear within each cell. Deposition
   therefore keeps these sums, but for rounding. */
static void add_moments(double *moments, double q, double x, double y)
{
    const double dx = fabs(remainder(x - 3, N)), dy = fabs(remainder(y - 5, N));
    moments[0] += q;
    moments[1] += q * dx;
    moments[2] += q * dy;
    moments[3] += q * dx * dy;
}

static void deposit(const hem_box *block, double q, double x, double y)
{
    const double s = x - floor(x), t = y - floor(y);
    const int64_t i = (int64_t)floor(x) - block->start[0] + 1;
    const int64_t j = (int64_t)floor(y) - block->start[1] + 1;
    charge[i][j] += q * (1 - s) * (1 - t);
    charge[i][j + 1] += q * (1 - s) * t;
    charge[i + 1][j] += q * s * (1 - t);
    charge[i + 1][j + 1] += q * s * t;
}

/* Each has drifted up to a cell's width from its cell's centre, so some have left the block. */
static void deposit_particles(const hem_box *block, double *moments)
{
    for (int64_t i = block->start[0]; i < block->start[0] + block->count[0]; i++)
        for (int64_t j = block->start[1]; j < block->start[1] + block->count[1]; j++)
            for (int k = 0; k < PARTICLES_PER_CELL; k++) {
                const double n = (double)((i * N + j) * PARTICLES_PER_CELL + k);
                const double x = (double)i + 0.5 + sin(n), y = (double)j + 0.5 + cos(3 * n);
                deposit(block, k + 1, x, y);
                add_moments(moments, k + 1, x, y);
            }
}

int main(void)
{
    hem_team *world;
    hem_grid *grid;
    hem_plan *gather;
    check(hem_init(NULL, &world));
    const hem_grid_options torus = {
        .struct_size = sizeof torus, .ndims = 2, .cells = {N, N}, .periodic = {true, true}};
    check(hem_grid_create(world, &torus, &grid));
    const hem_field nodes = {.struct_size = sizeof nodes,
                             .grid = grid,
                             .data = charge,
                             .type = HEM_F64,
                             .ghost = {{1, 1}, {1, 1}},
                             .corners = true,
                             .staggered = {true, true},
                             .stride = {N + 3, 1}};
    check(hem_reverse_plan(world, &nodes, 1, HEM_SUM, false, &gather));

    const hem_box block = hem_grid_block(grid, 0);
    double of_particles[MOMENTS] = {0}, of_nodes[MOMENTS] = {0}, error = 0;
    deposit_particles(&block, of_particles);
    check(hem_plan_run(gather));

    /* A block's last nodes belong to the blocks above it, and are counted there. */
    for (int64_t i = 0; i < block.count[0]; i++)
        for (int64_t j = 0; j < block.count[1]; j++)
            add_moments(of_nodes, charge[i + 1][j + 1], (double)(block.start[0] + i),
                        (double)(block.start[1] + j));
    check(hem_allreduce(world, of_particles, of_particles, MOMENTS, HEM_F64, HEM_SUM));
    check(hem_allreduce(world, of_nodes, of_nodes, MOMENTS, HEM_F64, HEM_SUM));
    for (int i = 0; i < MOMENTS; i++)
        error += fabs(of_nodes[i] / of_particles[i] - 1);
    if (hem_rank(world) == 0)
        printf("Charge %.6f on the nodes; moments off by %.1e\n", of_nodes[0], error);

    check(hem_finalize(world)); /* frees the grid and the plan too */
    return error < 1e-12 ? EXIT_SUCCESS : EXIT_FAILURE;
}

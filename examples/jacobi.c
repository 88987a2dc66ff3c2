/* The temperature of a square plate with one edge at 100 degrees and three at 0, by Jacobi's
   iteration. By symmetry its mean is 25.
       cc jacobi.c $(pkg-config --cflags --libs hem) -lm -o jacobi
       hem_run -n 4 ./jacobi */
#include <hem.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 24 }; /* cells along an edge */

static void check(hem_status status)
{
    if (status != HEM_OK) {
        fprintf(stderr, "jacobi: %s\n", hem_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    hem_team *world;
    hem_grid *grid;
    check(hem_init(NULL, &world));
    const hem_grid_options plate = {.struct_size = sizeof plate, .ndims = 2, .cells = {N, N}};
    check(hem_grid_create(world, &plate, &grid));

    /* Two copies of this rank's block, each in a ring of ghosts. Ghosts beyond the plate's edge
       belong to no rank, so hem leaves them alone and they can hold the boundary values. */
    const hem_box block = hem_grid_block(grid, 0);
    const size_t rows = (size_t)block.count[0] + 2, columns = (size_t)block.count[1] + 2;
    double *const memory = calloc(2 * rows * columns, sizeof *memory);
    if (!memory) {
        perror("jacobi");
        return EXIT_FAILURE;
    }
    double *u = memory, *next = memory + rows * columns;
    for (size_t j = 0; j < columns && block.start[0] == 0; j++)
        u[j] = next[j] = 100;

    hem_plan *halo;
    const hem_field field = {
        .struct_size = sizeof field, .grid = grid, .type = HEM_F64, .ghost = {{1, 1}, {1, 1}}};
    check(hem_halo_plan(world, &field, 1, &halo));

    int iterations = 0;
    double change, sum;
    do {
        check(hem_plan_bind(halo, 0, u));
        check(hem_plan_run(halo));
        change = sum = 0;
        for (size_t i = 1; i < rows - 1; i++) {
            for (size_t at = i * columns + 1; at < (i + 1) * columns - 1; at++) {
                next[at] = (u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns]) / 4;
                change = fmax(change, fabs(next[at] - u[at]));
                sum += next[at];
            }
        }
        double *const old = u;
        u = next;
        next = old;
        iterations++;
        check(hem_allreduce(world, &change, &change, 1, HEM_F64, HEM_MAX));
    } while (change > 1e-5);

    check(hem_allreduce(world, &sum, &sum, 1, HEM_F64, HEM_SUM));
    if (hem_rank(world) == 0)
        printf("Mean temperature %.2f after %d iterations\n", sum / (N * N), iterations);

    check(hem_plan_free(halo));
    check(hem_grid_free(grid));
    check(hem_finalize(world));
    free(memory);
    return 0;
}

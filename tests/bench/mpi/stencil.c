/* One iteration of hem_stencil, with its own kernel: halo, sweep and residual. Rows are split. */
#include "bench.h"
#include "block.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    hem_team *world;
    hem_plan *halo;
    stencil_block block;
    int below, above;
    double residual;
} solver;

static double sweep(stencil_block *block)
{
    const double largest = block_sweep(block, &block->own);
    double *const old = block->field;
    block->field = block->next;
    block->next = old;
    return largest;
}

static void by_hem(void *state)
{
    solver *const work = state;
    bench_check(hem_plan_bind(work->halo, 0, work->block.field));
    bench_check(hem_plan_run(work->halo));
    const double largest = sweep(&work->block);
    bench_check(hem_allreduce(work->world, &largest, &work->residual, 1, HEM_F64, HEM_MAX));
}

static void by_mpi(void *state)
{
    solver *const work = state;
    const stencil_block *const block = &work->block;
    const int count = (int)block->own.count[X];
    const int64_t row = block->stride[Y];
    double *const first = block->field + block_index(block, 0, block->own.start[Y], 0);
    double *const last = first + (block->own.count[Y] - 1) * row;
    MPI_Request requests[4];
    MPI_Irecv(first - row, count, MPI_DOUBLE, work->below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(last + row, count, MPI_DOUBLE, work->above, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(first, count, MPI_DOUBLE, work->below, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(last, count, MPI_DOUBLE, work->above, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    const double largest = sweep(&work->block);
    MPI_Allreduce(&largest, &work->residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

static void leave_alone(void *state)
{
    (void)state;
}

/* Each rank's cells differ, so that the residual depends on the halo. */
static void reset(void *state)
{
    const solver *const work = state;
    const stencil_block *const block = &work->block;
    for (int64_t i = 0; i < block->stride[Z]; i++)
        block->field[i] = block->next[i] = 0;
    for (int64_t y = block->own.start[Y]; y < block->own.start[Y] + block->own.count[Y]; y++)
        block->field[block_index(block, 0, y, 1)] = (double)(y + 1);
}

void bench_stencil(hem_team *world)
{
    const int rank = hem_rank(world), size = hem_size(world);
    const int64_t side = (int64_t)bench_skewed(64);
    solver work = {.world = world,
                   .below = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                   .above = rank + 1 < size ? rank + 1 : MPI_PROC_NULL};
    contest race = {.state = &work,
                    .touch = leave_alone,
                    .reset = reset,
                    .hem = by_hem,
                    .mpi = {by_mpi},
                    .result = &work.residual,
                    .result_bytes = sizeof work.residual};
    snprintf(race.name, sizeof race.name, "stencil %d^2", (int)side);
    if (!bench_wanted(race.name))
        return;
    const stencil_problem problem = problem_make(2, (const int64_t[]){side, side * size});
    const hem_grid_options options = {
        .ndims = AXES, .cells = {1, side * size, side}, .ranks = {1, size, 1}};
    hem_grid *grid;
    bench_check(hem_grid_create(world, &options, &grid));
    work.block = block_make(&problem, hem_grid_block(grid, 0));
    const hem_field field = {.grid = grid, .type = HEM_F64, .ghost = {[Y] = {1, 1}, [X] = {1, 1}}};
    bench_check(hem_halo_plan(world, &field, 1, &work.halo));
    bench_run(&race);
    bench_check(hem_plan_free(work.halo));
    bench_check(hem_grid_free(grid));
    block_free(&work.block);
}

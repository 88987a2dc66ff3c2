/* Jacobi's iteration across ranks. Every call is collective and gives all ranks the same. */
#ifndef STENCIL_SOLVER_H
#define STENCIL_SOLVER_H

#include "block.h"

#include <jansson.h>

enum { COMPUTE, HALO, REDUCTION, PHASES };
enum { NORM_MAX, NORM_L2, NORM_L2_EXACT };

typedef struct {
    hem_team *world;
    hem_grid *grid;
    hem_plan *halo;
    hem_accumulator *squares;
    bool on_gpu;
    stencil_block block, device; /* on a GPU, block is up to date only after a run */
    double seconds[PHASES], lap_start;
} stencil_solver;

typedef struct {
    int64_t iterations;
    double tolerance; /* 0: run all the iterations */
    double seconds;   /* 0: no limit. Only for one rank, since clocks differ */
    int norm;
    bool overlap;
} solver_goal;

typedef struct {
    int64_t iterations;
    double residual;        /* before the last iteration: its norm, over that of f */
    double seconds[PHASES]; /* of one iteration: the mean over iterations and ranks */
    block_errors errors;
    bool verified; /* the deviation is no more than rounding explains */
    uint64_t checksum;
} solver_result;

stencil_solver solver_make(hem_team *world, const stencil_problem *problem, bool on_gpu);
void solver_free(stencil_solver *solver);
solver_result solver_run(stencil_solver *solver, const solver_goal *goal);
/* Of one iteration, in all. */
double solver_seconds(const solver_result *result);
/* The same for rank 0's problem when it has no help, while the other ranks wait. */
double solver_time_alone(hem_team *world, const stencil_problem *problem, bool on_gpu,
                         solver_goal goal);
/* The distinct paths that halos take, each with the number of pairs of ranks that it joins. */
json_t *solver_paths(const stencil_solver *solver);

#endif

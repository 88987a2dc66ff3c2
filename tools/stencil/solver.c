#include "solver.h"

#include "device.h"
#include "gpu.h"
#include "tool.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SLICE_CELLS 16384
#define ALONE_SECONDS 2
#define PROGRESS_SECONDS 0.2

stencil_solver solver_make(hem_team *world, const stencil_problem *problem, bool on_gpu)
{
    stencil_solver solver = {.world = world, .on_gpu = on_gpu};
    hem_grid_options grid = {.struct_size = sizeof grid, .ndims = AXES};
    memcpy(grid.cells, problem->cells, sizeof problem->cells);
    grid.ranks[Z] = problem->dims == 2 ? 1 : 0;
    tool_check(hem_grid_create(world, &grid, &solver.grid));
    solver.block = block_make(problem, hem_grid_block(solver.grid, 0));

    hem_field field = {.struct_size = sizeof field,
                       .grid = solver.grid,
                       .type = HEM_F64,
                       .memory = on_gpu ? HEM_CUDA : HEM_HOST};
    for (int axis = Z; axis <= X; axis++)
        field.ghost[axis][0] = field.ghost[axis][1] = solver.block.ghost[axis];
    tool_check(hem_halo_plan(world, &field, 1, &solver.halo));
    tool_check(hem_plan_set_name(solver.halo, "halo"));
    if (on_gpu) {
        solver.device = device_make(&solver.block);
        tool_check(hem_plan_set_cuda_stream(solver.halo, gpu_stream()));
    }
    tool_check(hem_accumulator_create(&solver.squares));
    return solver;
}

void solver_free(stencil_solver *solver)
{
    hem_accumulator_free(solver->squares);
    tool_check(hem_plan_free(solver->halo));
    tool_check(hem_grid_free(solver->grid));
    block_free(&solver->block);
    if (solver->on_gpu)
        device_free(&solver->device);
}

/* Books the time since the last lap. */
static void lap(stencil_solver *solver, int phase)
{
    const double now = tool_now();
    solver->seconds[phase] += now - solver->lap_start;
    solver->lap_start = now;
}

/* Returns the largest change. A GPU only begins, and tells of its changes later. */
static double sweep(const stencil_solver *solver, const hem_box *box)
{
    if (!solver->on_gpu)
        return block_sweep(&solver->block, box);
    device_sweep(&solver->device, box);
    return 0;
}

static double sweep_after_exchange(stencil_solver *solver)
{
    tool_check(hem_plan_run(solver->halo));
    lap(solver, HALO);
    return sweep(solver, &solver->block.own);
}

/* Takes the lowest or highest layers along an axis out of a box, and returns them. */
static hem_box cut(hem_box *box, int axis, int64_t layers, bool highest)
{
    hem_box part = *box;
    part.count[axis] = layers;
    box->count[axis] -= layers;
    if (highest)
        part.start[axis] += box->count[axis];
    else
        box->start[axis] += layers;
    return part;
}

static bool has_cells_above(const stencil_block *block, int axis)
{
    return block->own.start[axis] + block->own.count[axis] < block->problem->cells[axis];
}

/* A long transfer takes several trips, and each begins only inside hem. So until the halos are in,
   the work comes in slices of some microseconds. */
static double sweep_while_testing(stencil_solver *solver, hem_box box)
{
    const int slowest = AXES - solver->block.problem->dims;
    const int64_t layer = solver->block.stride[slowest], layers = (SLICE_CELLS + layer - 1) / layer;
    double change = 0;
    bool arrived = false;
    while (box.count[slowest] > 0) {
        lap(solver, HALO);
        const int64_t left = box.count[slowest];
        const hem_box slice = cut(&box, slowest, arrived || left < layers ? left : layers, false);
        change = fmax(change, block_sweep(&solver->block, &slice));
        lap(solver, COMPUTE);
        if (box.count[slowest] > 0)
            tool_check(hem_plan_test(solver->halo, &arrived));
    }
    return change;
}

static double sweep_during_exchange(stencil_solver *solver)
{
    const stencil_block *block = &solver->block;
    hem_box inside = block->own, rim[2 * AXES];
    int sides = 0;
    for (int axis = Z; axis <= X; axis++) {
        if (inside.count[axis] > 0 && block->own.start[axis] > 0)
            rim[sides++] = cut(&inside, axis, 1, false);
        if (inside.count[axis] > 0 && has_cells_above(block, axis))
            rim[sides++] = cut(&inside, axis, 1, true);
    }

    tool_check(hem_plan_start(solver->halo));
    double change = solver->on_gpu ? sweep(solver, &inside) : sweep_while_testing(solver, inside);
    tool_check(hem_plan_wait(solver->halo));
    lap(solver, HALO);
    for (int side = 0; side < sides; side++)
        change = fmax(change, sweep(solver, &rim[side]));
    return change;
}

/* The norm of the last sweep's changes, over that of the solution. */
static double measure_change(stencil_solver *solver, int norm, double largest)
{
    const stencil_block *block = &solver->block;
    double total;
    if (solver->on_gpu && norm != NORM_MAX)
        device_download(&solver->device, block);
    if (norm == NORM_L2_EXACT) {
        tool_check(hem_accumulator_reset(solver->squares));
        block_add_squares(block, solver->squares);
        lap(solver, COMPUTE);
        tool_check(hem_accumulator_total(solver->world, solver->squares, &total));
    } else {
        const double mine = norm == NORM_MAX ? largest : block_sum_squares(block);
        const hem_op op = norm == NORM_MAX ? HEM_MAX : HEM_SUM;
        lap(solver, COMPUTE);
        tool_check(hem_allreduce(solver->world, &mine, &total, 1, HEM_F64, op));
    }
    lap(solver, REDUCTION);
    return norm == NORM_MAX ? total : sqrt(total) / block->problem->length;
}

/* Returns the residual. */
static double iterate(stencil_solver *solver, const solver_goal *goal)
{
    stencil_block *block = solver->on_gpu ? &solver->device : &solver->block;
    tool_check(hem_plan_bind(solver->halo, 0, block->field));
    double largest = goal->overlap ? sweep_during_exchange(solver) : sweep_after_exchange(solver);
    if (solver->on_gpu)
        largest = device_take_change(block);
    double *const old = block->field;
    block->field = block->next;
    block->next = old;
    return measure_change(solver, goal->norm, largest) / block->problem->gain;
}

static void show_progress(const solver_goal *goal, const solver_result *result)
{
    double done = (double)result->iterations / (double)goal->iterations;
    if (goal->tolerance > 0) /* the residual falls geometrically from 1 */
        done = fmax(done, log(result->residual) / log(goal->tolerance));
    fprintf(stderr, "\r%3.0f%%  iteration %lld, residual %.2e\033[K", 100 * fmin(done, 1),
            (long long)result->iterations, result->residual);
}

static void assess(const stencil_solver *solver, solver_result *result)
{
    hem_team *world = solver->world;
    tool_check(hem_allreduce(world, solver->seconds, result->seconds, PHASES, HEM_F64, HEM_SUM));
    for (int phase = 0; phase < PHASES; phase++)
        result->seconds[phase] /= (double)result->iterations * hem_size(world);

    const double amplitude = problem_amplitude(solver->block.problem, result->iterations);
    const block_errors mine = block_compare(&solver->block, amplitude);
    tool_check(hem_allreduce(world, &mine, &result->errors, 2, HEM_F64, HEM_MAX));
    /* An iteration adds a few roundings, and never enlarges earlier ones. */
    const double rounding = 64 * DBL_EPSILON * (double)result->iterations * amplitude;
    result->verified = result->errors.deviation <= rounding;

    const uint64_t checksum = block_checksum(&solver->block);
    tool_check(hem_allreduce(world, &checksum, &result->checksum, 1, HEM_I64, HEM_SUM));
}

solver_result solver_run(stencil_solver *solver, const solver_goal *goal)
{
    const bool watched = hem_rank(solver->world) == 0 && isatty(STDERR_FILENO);
    solver_result result = {0};
    tool_check(hem_barrier(solver->world));
    double shown = -INFINITY;
    solver->lap_start = tool_now();
    const double deadline = goal->seconds > 0 ? solver->lap_start + goal->seconds : INFINITY;
    do {
        result.residual = iterate(solver, goal);
        result.iterations++;
        if (watched && solver->lap_start - shown > PROGRESS_SECONDS) {
            show_progress(goal, &result);
            shown = solver->lap_start = tool_now();
        }
    } while (result.iterations < goal->iterations && result.residual >= goal->tolerance &&
             solver->lap_start < deadline);
    if (watched)
        fputs("\r\033[K", stderr);
    if (solver->on_gpu)
        device_download(&solver->device, &solver->block);
    assess(solver, &result);
    return result;
}

double solver_seconds(const solver_result *result)
{
    return result->seconds[COMPUTE] + result->seconds[HALO] + result->seconds[REDUCTION];
}

double solver_time_alone(hem_team *world, const stencil_problem *problem, bool on_gpu,
                         solver_goal goal)
{
    hem_team *alone;
    double seconds = 0;
    tool_check(hem_team_split(world, hem_rank(world) == 0 ? 0 : -1, 0, &alone));
    if (alone) {
        goal.seconds = ALONE_SECONDS;
        stencil_solver solver = solver_make(alone, problem, on_gpu);
        const solver_result result = solver_run(&solver, &goal);
        seconds = solver_seconds(&result);
        solver_free(&solver);
        tool_check(hem_team_free(alone));
    }
    tool_check(hem_bcast(world, &seconds, sizeof seconds, 0));
    return seconds;
}

/* Each pair of neighbours is listed by its lower rank. Returns how many there are. */
static int list_paths(const stencil_solver *solver, hem_path *paths)
{
    const int64_t *count = solver->block.own.count;
    int listed = 0;
    for (int axis = Z; axis <= X; axis++) {
        int peer;
        tool_check(hem_grid_neighbor(solver->grid, axis, 1, &peer));
        if (count[Z] * count[Y] * count[X] > 0 && has_cells_above(&solver->block, axis))
            paths[listed++] = tool_path(solver->world, peer);
    }
    return listed;
}

static bool same_path(const hem_path *a, const hem_path *b)
{
    return a->lane == b->lane && a->gpu_route == b->gpu_route &&
           strcmp(a->transport, b->transport) == 0 && strcmp(a->device, b->device) == 0;
}

/* In each round the lowest rank with a path left announces it, and all strike it off. */
json_t *solver_paths(const stencil_solver *solver)
{
    hem_path paths[AXES] = {{0}};
    int left = list_paths(solver, paths);
    json_t *distinct = json_array();
    for (;;) {
        int32_t root = left > 0 ? hem_rank(solver->world) : INT32_MAX, pairs = 0;
        tool_check(hem_allreduce(solver->world, &root, &root, 1, HEM_I32, HEM_MIN));
        if (root == INT32_MAX)
            return distinct;
        hem_path path = paths[0];
        tool_check(hem_bcast(solver->world, &path, sizeof path, root));
        for (int i = left - 1; i >= 0; i--) {
            if (same_path(&paths[i], &path)) {
                paths[i] = paths[--left];
                pairs++;
            }
        }
        tool_check(hem_allreduce(solver->world, &pairs, &pairs, 1, HEM_I32, HEM_SUM));
        json_t *entry = tool_path_json(&path);
        json_object_set_new(entry, "pairs", json_integer(pairs));
        json_array_append_new(distinct, entry);
    }
}

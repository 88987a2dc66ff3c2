/* hem_stencil: the command line and the report. */
#include "gpu.h"
#include "image.h"
#include "solver.h"
#include "tool.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define DEFAULT_TOLERANCE 1e-6
#define DEFAULT_ITERATIONS 10000
#define MAX_CELLS 1e15

static struct {
    parse_shape size;
    solver_goal goal;
    const char *image;
    int scaling, on_gpu;
    bool json;
} settings = {.size = {2, {200, 200}}};

static const char *const norms[] = {
    [NORM_MAX] = "max", [NORM_L2] = "l2", [NORM_L2_EXACT] = "l2-exact", NULL};

/* As a choice, bit i asks for kind i. */
enum { STRONG, WEAK, KINDS };
static const char *const scalings[] = {"none", "strong", "weak", "both", NULL};

static const cli_option options[] = {
    {"size", 's', "XxY[xZ]", "cells of the whole grid (default 200x200)", .shape = &settings.size},
    {"iterations", 'i', "N", "stop after N iterations", .count = &settings.goal.iterations,
     .min = 1},
    {"tolerance", 't', "R", "stop once the residual, which starts at 1, is below R",
     .positive = &settings.goal.tolerance},
    {"norm", 0, "NAME", "of the residual: max (default), l2 or l2-exact",
     .choice = &settings.goal.norm, .choices = norms},
    {"overlap", 0, NULL, "compute while the halos travel", .flag = &settings.goal.overlap},
    {"scaling", 0, "KIND", "give the efficiency against one rank: strong, weak or both",
     .choice = &settings.scaling, .choices = scalings},
    {"image", 0, "FILE", "save the field as a PNG; in 3D, its middle slice",
     .text = &settings.image},
    TOOL_MEMORY_OPTION(&settings.on_gpu),
    {0},
};

static cli_program program = {
    .name = "hem_stencil",
    .summary = "Solves Poisson's equation in 2D or 3D by Jacobi's iteration, and verifies it.",
    .notes = "With neither --iterations nor --tolerance, they are 10000 and 1e-6.\n"
             "Example: hem_run -n 4 hem_stencil --size 64x64x64 --iterations 500 --overlap",
    .options = options,
    .json = &settings.json,
};

typedef struct {
    int ranks, ranks_along[AXES];
    json_t *paths;
    solver_result result;
    double alone[KINDS]; /* seconds of an iteration on one rank; 0: not measured */
} stencil_report;

/* Returns as cli_parse does. */
static int check_size(const parse_shape *size)
{
    if (size->count != 2 && size->count != 3)
        return cli_usage_error(&program, "--size needs 2 or 3 extents, as in 200x200 or 64x64x64");
    double cells = 1;
    for (int i = 0; i < size->count; i++)
        cells *= (double)size->along[i];
    if (cells > MAX_CELLS)
        return cli_usage_error(&program, "--size may have at most %g cells", MAX_CELLS);
    return CLI_RUN;
}

static bool converged(const solver_result *result)
{
    return result->residual < settings.goal.tolerance;
}

static double efficiency(const stencil_report *report, int kind)
{
    return report->alone[kind] / solver_seconds(&report->result) /
           (kind == STRONG ? report->ranks : 1);
}

static void print_setup(const stencil_report *report)
{
    printf("Jacobi on ");
    for (int i = 0; i < settings.size.count; i++)
        printf("%s%" PRId64, i ? "x" : "", settings.size.along[i]);
    printf(" cells%s%s\nranks       %d (", settings.on_gpu ? " in CUDA memory" : "",
           settings.goal.overlap ? ", with overlap" : "", report->ranks);
    for (int i = 0; i < settings.size.count; i++)
        printf("%s%d", i ? "x" : "", report->ranks_along[X - i]);
    puts(json_array_size(report->paths) ? ")" : ")\nhalos       none, so no transport is in use");
    for (size_t i = 0; i < json_array_size(report->paths); i++) {
        json_t *path = json_array_get(report->paths, i);
        const long long pairs = json_integer_value(json_object_get(path, "pairs"));
        printf("halos       ");
        tool_print_path(path);
        printf(" (%lld pair%s of ranks)\n", pairs, pairs == 1 ? "" : "s");
    }
}

static int print_text(const stencil_report *report)
{
    const solver_result *result = &report->result;
    print_setup(report);
    printf("iterations  %" PRId64 "\nresidual    %.3e", result->iterations, result->residual);
    if (settings.goal.norm != NORM_MAX)
        printf(" in the %s norm", norms[settings.goal.norm]);
    if (settings.goal.tolerance > 0)
        printf(", %s %g", converged(result) ? "below" : "not yet below", settings.goal.tolerance);
    printf("\ntime        %.2f us an iteration: compute %.2f, halo %.2f, reduction %.2f\n",
           1e6 * solver_seconds(result), 1e6 * result->seconds[COMPUTE],
           1e6 * result->seconds[HALO], 1e6 * result->seconds[REDUCTION]);
    for (int kind = 0; kind < KINDS; kind++)
        if (report->alone[kind] > 0)
            printf("%-11s %.0f%% scaling efficiency; one rank takes %.2f us for %s\n",
                   scalings[1 << kind], 100 * efficiency(report, kind), 1e6 * report->alone[kind],
                   kind == STRONG ? "the whole grid" : "one block");
    printf("error       %.3e against the analytic solution\n", result->errors.error);
    printf("verified    %s, %.1e from the exact iterate\n", result->verified ? "yes" : "NO",
           result->errors.deviation);
    printf("checksum    %016" PRIx64 "\n", result->checksum);
    return cli_flush(program.name);
}

/* JSON has no infinity, which a damaged field can bring. */
static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *scaling_json(const stencil_report *report, int kind)
{
    return report->alone[kind] > 0 ? json_pack("{s:f, s:f}", "efficiency", efficiency(report, kind),
                                               "one_rank_seconds", report->alone[kind])
                                   : json_null();
}

static int print_json(const stencil_report *report)
{
    const solver_result *result = &report->result;
    const bool has_tolerance = settings.goal.tolerance > 0;
    json_t *size = json_array(), *rank_grid = json_array();
    for (int i = 0; i < settings.size.count; i++) {
        json_array_append_new(size, json_integer(settings.size.along[i]));
        json_array_append_new(rank_grid, json_integer(report->ranks_along[X - i]));
    }
    char checksum[17];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, result->checksum);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"size", size},
        {"ranks", json_integer(report->ranks)},
        {"rank_grid", rank_grid},
        {"memory", json_string(tool_memories[settings.on_gpu])},
        {"overlap", json_boolean(settings.goal.overlap)},
        {"paths", json_incref(report->paths)},
        {"iterations", json_integer(result->iterations)},
        {"norm", json_string(norms[settings.goal.norm])},
        {"residual", number_or_null(result->residual)},
        {"tolerance", has_tolerance ? json_real(settings.goal.tolerance) : json_null()},
        {"converged", has_tolerance ? json_boolean(converged(result)) : json_null()},
        {"seconds_per_iteration",
         json_pack("{s:f, s:f, s:f, s:f}", "total", solver_seconds(result), "compute",
                   result->seconds[COMPUTE], "halo", result->seconds[HALO], "reduction",
                   result->seconds[REDUCTION])},
        {"strong_scaling", scaling_json(report, STRONG)},
        {"weak_scaling", scaling_json(report, WEAK)},
        {"error", number_or_null(result->errors.error)},
        {"deviation", number_or_null(result->errors.deviation)},
        {"verified", json_boolean(result->verified)},
        {"checksum", json_string(checksum)},
        {"image", cli_json_text(settings.image)},
    };
    json_t *document = json_object();
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        json_object_set_new(document, members[i].key, members[i].value);
    return cli_json_print(program.name, document);
}

/* Returns the exit status. */
static int conclude(const stencil_report *report, bool must_converge)
{
    const int printed = settings.json ? print_json(report) : print_text(report);
    if (!report->result.verified)
        fputs("hem_stencil: the field is wrong by more than rounding explains\n", stderr);
    else if (must_converge && !converged(&report->result))
        fputs("hem_stencil: rounding keeps the residual above --tolerance: raise it\n", stderr);
    else
        return printed;
    return EXIT_FAILURE;
}

static void time_one_rank(const stencil_solver *solver, double alone[KINDS])
{
    /* Rank 0's block is the largest. Another's may be empty, and is not used. */
    const stencil_block *block = &solver->block;
    const int64_t *count = hem_rank(solver->world) == 0 ? block->own.count : block->problem->cells;
    const stencil_problem problems[KINDS] = {
        [STRONG] = *block->problem,
        [WEAK] = problem_make(block->problem->dims, (int64_t[]){count[X], count[Y], count[Z]})};
    const solver_goal goal = {.iterations = settings.goal.iterations, .norm = settings.goal.norm};
    for (int kind = 0; kind < KINDS; kind++)
        if (settings.scaling >> kind & 1)
            alone[kind] = solver_time_alone(solver->world, &problems[kind], solver->on_gpu, goal);
}

static int run(hem_team *world)
{
    if (settings.on_gpu)
        gpu_start(world);
    stencil_image image;
    if (settings.image && !image_open(world, settings.image, &image))
        return EXIT_FAILURE;

    const stencil_problem problem = problem_make(settings.size.count, settings.size.along);
    solver_goal *goal = &settings.goal;
    const bool must_converge = goal->tolerance > 0 && goal->iterations == 0;
    if (must_converge) {
        goal->iterations = problem_iterations_for(&problem, goal->tolerance);
    } else if (goal->iterations == 0) {
        goal->iterations = DEFAULT_ITERATIONS;
        goal->tolerance = DEFAULT_TOLERANCE;
    }

    stencil_solver solver = solver_make(world, &problem, settings.on_gpu);
    stencil_report report = {.ranks = hem_size(world), .paths = solver_paths(&solver)};
    tool_check(hem_grid_ranks(solver.grid, report.ranks_along));
    time_one_rank(&solver, report.alone);
    report.result = solver_run(&solver, goal);
    const bool saved = !settings.image || image_save(world, &image, &solver.block);
    const int status = hem_rank(world) == 0 ? conclude(&report, must_converge) : 0;
    json_decref(report.paths);
    solver_free(&solver);
    return saved ? status : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    hem_team *world = tool_start(&program, argc, argv);
    const int outcome = check_size(&settings.size);
    tool_end(world, outcome == CLI_RUN ? run(world) : outcome);
}

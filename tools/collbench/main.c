/* hem_collbench: the command line and the report. */
#include "gpu.h"
#include "measure.h"
#include "sizes.h"
#include "tool.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define UNSET (-1)
#define DEFAULT_MIN_BYTES 4
#define DEFAULT_MAX_BYTES (1 << 20)
#define MAX_ITERATIONS 100000000

/* In the order of hem's enumerators. Types and operators are numbered from 1. */
static const char *const collectives[] = {
    "all",      "barrier",    "bcast",     "reduce",    "allreduce", "reduce-scatter",  "scan",
    "exscan",   "gather",     "scatter",   "allgather", "alltoall",  "reduce-scatterv", "gatherv",
    "scatterv", "allgatherv", "alltoallv", NULL};
static const char *const types[] = {"i8",  "i16", "i32",         "i64",         "u8",
                                    "u16", "u32", "u64",         "f16",         "bf16",
                                    "f32", "f64", "complex-f32", "complex-f64", NULL};
static const char *const ops[] = {"sum",        "product",     "min",    "max",     "minloc",
                                  "maxloc",     "bit-and",     "bit-or", "bit-xor", "logical-and",
                                  "logical-or", "logical-xor", NULL};
static const char *algorithms[HEM_ALGORITHM_MULTI_LEADER + 2];

static struct {
    size_range sizes;
    int64_t iterations, root;
    int type, op, algorithm, on_gpu;
    bool in_place, plan, json;
    bool chosen[HEM_ALLTOALLV + 1];
} settings = {.sizes = {SIZES_UNSET, SIZES_UNSET, SIZES_UNSET},
              .type = HEM_F32 - 1,
              .op = HEM_SUM - 1,
              .algorithm = UNSET};

static const cli_option options[] = {
    {"size", 's', "BYTES", "time this size alone", .bytes = &settings.sizes.only,
     .max = SIZES_LIMIT},
    {"min-size", 0, "BYTES", "the first size, which then doubles (default 4)",
     .bytes = &settings.sizes.min, .max = SIZES_LIMIT},
    {"max-size", 0, "BYTES", "the last size (default 1MiB)", .bytes = &settings.sizes.max,
     .max = SIZES_LIMIT},
    {"iterations", 'i', "N", "calls for each size (default: 0.1 s of them)",
     .count = &settings.iterations, .min = 1, .max = MAX_ITERATIONS},
    {"type", 't', "TYPE", "of a reduction, such as i64 or bf16 (default f32)",
     .choice = &settings.type, .choices = types},
    {"op", 'o', "OP", "of a reduction, such as max or bit-xor (default sum)",
     .choice = &settings.op, .choices = ops},
    {"root", 'r', "RANK", "where the collective has one (default 0)", .count = &settings.root},
    {"in-place", 0, NULL, "send from the buffer that receives", .flag = &settings.in_place},
    {"plan", 0, NULL, "run a plan instead of the blocking call", .flag = &settings.plan},
    {"algorithm", 'a', "NAME", "force one where it applies, such as ring or bruck",
     .choice = &settings.algorithm, .choices = algorithms},
    TOOL_MEMORY_OPTION(&settings.on_gpu),
    {0},
};

static cli_program program = {
    .name = "hem_collbench",
    .operands = "COLLECTIVE...",
    .summary = "Measures the latency of collectives, and verifies their results.",
    .notes = "COLLECTIVE is barrier, bcast, reduce, allreduce, scan, exscan; reduce-scatter,\n"
             "gather, scatter, allgather, alltoall, or one of these five with a v; or all.\n"
             "BYTES is the size of one rank's block, such as 8, 64k or 1MiB.\n"
             "Example: hem_run -n 4 hem_collbench allreduce bcast --max-size 64k",
    .options = options,
    .json = &settings.json,
};

static int choose_collectives(char *const *names)
{
    if (!*names)
        return cli_usage_error(&program, "name a collective, such as allreduce, or all");
    for (int named; *names; names++) {
        if (!parse_choice(*names, collectives, &named))
            return cli_usage_error(&program, "unknown collective '%s'", *names);
        for (int kind = HEM_BARRIER; kind <= HEM_ALLTOALLV; kind++)
            settings.chosen[kind] |= named == kind || named == 0;
    }
    return CLI_RUN;
}

/* Fills in the defaults, and returns as cli_parse does. */
static int settle(hem_team *world, char *const *names)
{
    if (settings.root >= hem_size(world))
        return cli_usage_error(&program, "--root must be below the number of ranks, %d",
                               hem_size(world));
    const hem_collective trial = {.struct_size = sizeof trial,
                                  .kind = HEM_ALLREDUCE,
                                  .type = (hem_type)(settings.type + 1),
                                  .op = (hem_op)(settings.op + 1)};
    hem_algorithm unused;
    if (hem_collective_algorithm(world, &trial, &unused) == HEM_ERR_ARGUMENT)
        return cli_usage_error(&program, "--op %s does not apply to --type %s", ops[settings.op],
                               types[settings.type]);
    const int outcome =
        sizes_settle(&program, &settings.sizes, DEFAULT_MIN_BYTES, DEFAULT_MAX_BYTES);
    return outcome == CLI_RUN ? choose_collectives(names) : outcome;
}

static void print_heading(const collbench_task *task, int ranks)
{
    printf("# %s on %d rank%s", task->name, ranks, ranks == 1 ? "" : "s");
    if (collbench_reduces(task->kind))
        printf(", %s of %s", ops[settings.op], types[settings.type]);
    if (collbench_has_root(task->kind))
        printf(", root %d", task->root);
    printf("%s%s%s\n", task->on_gpu ? ", in CUDA memory" : "", task->in_place ? ", in place" : "",
           task->plan ? ", as a plan" : "");
    printf("%-11s %17s %17s %17s %12s  %s\n", "# Size", "Avg Latency(us)", "Min Latency(us)",
           "Max Latency(us)", "Iterations", "Algorithm");
}

static void print_row(size_t bytes, const collbench_result *result)
{
    printf("%-11zu %17.2f %17.2f %17.2f %12zu  %s\n", bytes, 1e6 * result->avg, 1e6 * result->min,
           1e6 * result->max, result->iterations, hem_algorithm_name(result->algorithm));
    fflush(stdout);
}

static json_t *row_json(const collbench_task *task, const collbench_result *result)
{
    return json_pack("{s:s, s:I, s:I, s:s, s:{s:f, s:f, s:f}}", "collective", task->name, "bytes",
                     (json_int_t)task->bytes, "iterations", (json_int_t)result->iterations,
                     "algorithm", hem_algorithm_name(result->algorithm), "latency_seconds", "avg",
                     result->avg, "min", result->min, "max", result->max);
}

static void time_collective(hem_team *world, hem_collective_kind kind, json_t *rows)
{
    const bool prints = hem_rank(world) == 0 && !settings.json;
    collbench_task task = {.name = collectives[kind],
                           .kind = kind,
                           .type = (hem_type)(settings.type + 1),
                           .op = (hem_op)(settings.op + 1),
                           .root = (int)settings.root,
                           .in_place = settings.in_place,
                           .plan = settings.plan,
                           .on_gpu = settings.on_gpu,
                           .iterations = (size_t)settings.iterations};
    const size_range sizes = kind == HEM_BARRIER ? (size_range){0} : settings.sizes;
    const size_t unit = collbench_unit(&task);
    if (prints)
        print_heading(&task, hem_size(world));
    for (int64_t bytes = sizes.min; bytes != SIZES_UNSET;
         bytes = sizes_next(&sizes, (int64_t)task.bytes)) {
        task.bytes = roundup((size_t)bytes, unit);
        const collbench_result result = collbench_measure(world, &task);
        json_array_append_new(rows, row_json(&task, &result));
        if (prints)
            print_row(task.bytes, &result);
    }
    if (prints)
        putchar('\n');
}

static int run(hem_team *world)
{
    json_t *rows = json_array();
    bool has_data = false;
    if (settings.on_gpu)
        gpu_start(world);
    for (int kind = HEM_BARRIER; kind <= HEM_ALLTOALLV; kind++) {
        if (settings.chosen[kind]) {
            time_collective(world, (hem_collective_kind)kind, rows);
            has_data |= kind != HEM_BARRIER;
        }
    }
    /* Wrong data end the rank that finds them, which then never gets here. */
    tool_check(hem_barrier(world));
    json_t *report =
        json_pack("{s:i, s:s, s:s, s:s, s:i, s:b, s:b, s:o, s:b}", "ranks", hem_size(world),
                  "memory", tool_memories[settings.on_gpu], "type", types[settings.type], "op",
                  ops[settings.op], "root", (int)settings.root, "in_place", settings.in_place,
                  "plan", settings.plan, "results", rows, "verified", true);
    if (hem_rank(world) == 0 && settings.json)
        return cli_json_print(program.name, report);
    json_decref(report);
    if (hem_rank(world) == 0 && has_data)
        puts("# All data verified.");
    return cli_flush(program.name);
}

/* hem_init fixes the algorithm, so the command line is read once in silence before it. */
static void force_algorithm(int argc, char **argv)
{
    for (int i = HEM_ALGORITHM_AUTO; i <= HEM_ALGORITHM_MULTI_LEADER; i++)
        algorithms[i] = hem_algorithm_name((hem_algorithm)i);
    program.quiet = true;
    if (cli_parse(&program, argc, argv) == CLI_RUN && settings.algorithm != UNSET)
        setenv("HEM_ALGORITHM", algorithms[settings.algorithm], 1);
}

int main(int argc, char **argv)
{
    force_algorithm(argc, argv);
    hem_team *world = tool_start(&program, argc, argv);
    const int outcome = settle(world, argv + optind);
    tool_end(world, outcome == CLI_RUN ? run(world) : outcome);
}

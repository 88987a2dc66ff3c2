/* hem_pingpong: the command line, the range of sizes and the report. */
#include "gpu.h"
#include "measure.h"
#include "sizes.h"
#include "tool.h"

#include <stdio.h>

#define UNSET (-1)
#define DEFAULT_MIN_BYTES 8
#define DEFAULT_MAX_BYTES (4 << 20)
#define MAX_TRIPS 100000000

static const char *const modes[] = {
    [MODE_TAG] = "tag", [MODE_AM] = "am", [MODE_PLAN] = "plan", NULL};

static struct {
    int mode, on_gpu;
    size_range sizes;
    int64_t iterations, peer;
    bool json;
} settings = {.sizes = {SIZES_UNSET, SIZES_UNSET, SIZES_UNSET}, .peer = UNSET};

static const cli_option options[] = {
    {"mode", 'm', "MODE", "tag (default), am for active messages, or plan",
     .choice = &settings.mode, .choices = modes},
    {"size", 's', "BYTES", "time this size alone", .bytes = &settings.sizes.only,
     .max = SIZES_LIMIT},
    {"min-size", 0, "BYTES", "the first size, which then doubles (default 8)",
     .bytes = &settings.sizes.min, .max = SIZES_LIMIT},
    {"max-size", 0, "BYTES", "the last size (default 4MiB)", .bytes = &settings.sizes.max,
     .max = SIZES_LIMIT},
    {"iterations", 'i', "N", "round trips for each size (default: 0.1 s of them)",
     .count = &settings.iterations, .min = 1, .max = MAX_TRIPS},
    {"peer", 0, "RANK", "the rank that answers rank 0 (default: the last)", .count = &settings.peer,
     .min = 1},
    TOOL_MEMORY_OPTION(&settings.on_gpu),
    {0},
};

static cli_program program = {
    .name = "hem_pingpong",
    .summary = "Measures latency and bandwidth between two ranks, and verifies the data.",
    .notes = "BYTES is such as 8, 64k or 1MiB; k and KiB are 1024, KB is 1000.\n"
             "Example: hem_run -n 2 hem_pingpong --mode plan --max-size 64k",
    .options = options,
    .json = &settings.json,
};

/* Fills in the defaults, and returns as cli_parse does. */
static int settle(int ranks)
{
    const int outcome =
        sizes_settle(&program, &settings.sizes, DEFAULT_MIN_BYTES, DEFAULT_MAX_BYTES);
    if (outcome != CLI_RUN)
        return outcome;
    if (ranks < 2)
        return cli_usage_error(&program, "needs two ranks: run 'hem_run -n 2 hem_pingpong'");
    if (settings.peer >= ranks)
        return cli_usage_error(&program, "--peer must be below the number of ranks, %d", ranks);
    if (settings.peer == UNSET)
        settings.peer = ranks - 1;
    return CLI_RUN;
}

/* In bytes per second. */
static double bandwidth(int64_t bytes, const pingpong_result *result)
{
    return result->median > 0 ? (double)bytes / result->median : 0;
}

static void print_row(int64_t bytes, const pingpong_result *result, json_t *path)
{
    if (bytes == settings.sizes.min) {
        printf("Ping-pong of ranks 0 and %d in %s mode%s: ", (int)settings.peer,
               modes[settings.mode], settings.on_gpu ? ", in CUDA memory" : "");
        tool_print_path(path);
        printf("\nLatency is half a round trip; bandwidth is bytes over its median.\n\n");
        printf("%11s %11s %11s %11s %11s %11s\n", "bytes", "iterations", "min (us)", "median (us)",
               "99% (us)", "MB/s");
    }
    printf("%11zu %11zu %11.3f %11.3f %11.3f %11.1f\n", (size_t)bytes, result->trips,
           1e6 * result->min, 1e6 * result->median, 1e6 * result->p99,
           1e-6 * bandwidth(bytes, result));
    fflush(stdout);
}

static json_t *row_json(int64_t bytes, const pingpong_result *result)
{
    return json_pack("{s:I, s:I, s:{s:f, s:f, s:f}, s:f}", "bytes", (json_int_t)bytes, "iterations",
                     (json_int_t)result->trips, "latency_seconds", "min", result->min, "median",
                     result->median, "p99", result->p99, "bytes_per_second",
                     bandwidth(bytes, result));
}

static int run(hem_team *world)
{
    const bool reports = hem_rank(world) == 0;
    json_t *rows = json_array(), *path = NULL;
    if (settings.on_gpu)
        gpu_start(world);
    for (int64_t bytes = settings.sizes.min; bytes != SIZES_UNSET;
         bytes = sizes_next(&settings.sizes, bytes)) {
        const pingpong_task task = {.mode = (pingpong_mode)settings.mode,
                                    .on_gpu = settings.on_gpu,
                                    .peer = (int)settings.peer,
                                    .bytes = (size_t)bytes,
                                    .trips = (size_t)settings.iterations};
        const pingpong_result result = pingpong_measure(world, &task);
        if (!path)
            path = tool_path_json(&result.path);
        json_array_append_new(rows, row_json(bytes, &result));
        if (reports && !settings.json)
            print_row(bytes, &result, path);
    }
    /* Wrong data end the rank that finds them, which then never gets here. */
    tool_check(hem_barrier(world));
    json_t *report =
        json_pack("{s:s, s:s, s:i, s:i, s:o, s:o, s:b}", "mode", modes[settings.mode], "memory",
                  tool_memories[settings.on_gpu], "ranks", hem_size(world), "peer",
                  (int)settings.peer, "path", path, "results", rows, "verified", true);
    if (reports && settings.json)
        return cli_json_print(program.name, report);
    json_decref(report);
    if (reports)
        puts("\nAll data verified.");
    return cli_flush(program.name);
}

int main(int argc, char **argv)
{
    hem_team *world = tool_start(&program, argc, argv);
    const int outcome = settle(hem_size(world));
    tool_end(world, outcome == CLI_RUN ? run(world) : outcome);
}

/* hem_pingpong: the command line, the range of sizes and the report. */
#include "measure.h"
#include "tool.h"

#include <stdio.h>
#include <sys/param.h>

#define UNSET (-1)
#define DEFAULT_MIN_BYTES 8
#define DEFAULT_MAX_BYTES (4 << 20)
#define MAX_BYTES ((int64_t)16 << 30)
#define MAX_TRIPS 100000000

static const char *const modes[] = {
    [MODE_TAG] = "tag", [MODE_AM] = "am", [MODE_PLAN] = "plan", NULL};

static struct {
    int mode;
    int64_t size, min_size, max_size, iterations, peer;
    bool json;
} settings = {.size = UNSET, .min_size = UNSET, .max_size = UNSET, .peer = UNSET};

static const cli_option options[] = {
    {"mode", 'm', "MODE", "tag (default), am for active messages, or plan",
     .choice = &settings.mode, .choices = modes},
    {"size", 's', "BYTES", "time this size alone", .bytes = &settings.size, .max = MAX_BYTES},
    {"min-size", 0, "BYTES", "the first size, which then doubles (default 8)",
     .bytes = &settings.min_size, .max = MAX_BYTES},
    {"max-size", 0, "BYTES", "the last size (default 4MiB)", .bytes = &settings.max_size,
     .max = MAX_BYTES},
    {"iterations", 'i', "N", "round trips for each size (default: 0.1 s of them)",
     .count = &settings.iterations, .min = 1, .max = MAX_TRIPS},
    {"peer", 0, "RANK", "the rank that answers rank 0 (default: the last)", .count = &settings.peer,
     .min = 1},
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
    if (settings.size != UNSET) {
        if (settings.min_size != UNSET || settings.max_size != UNSET)
            return cli_usage_error(&program, "give --size, or --min-size and --max-size, not both");
        settings.min_size = settings.max_size = settings.size;
    }
    if (settings.max_size == UNSET)
        settings.max_size = MAX(settings.min_size, DEFAULT_MAX_BYTES);
    if (settings.min_size == UNSET)
        settings.min_size = MIN(settings.max_size, DEFAULT_MIN_BYTES);
    if (settings.min_size > settings.max_size)
        return cli_usage_error(&program, "--min-size is above --max-size");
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
    if (bytes == settings.min_size) {
        printf("Ping-pong of ranks 0 and %d in %s mode: ", (int)settings.peer,
               modes[settings.mode]);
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
    for (int64_t bytes = settings.min_size;; bytes = MIN(MAX(2 * bytes, 1), settings.max_size)) {
        const pingpong_task task = {.mode = (pingpong_mode)settings.mode,
                                    .peer = (int)settings.peer,
                                    .bytes = (size_t)bytes,
                                    .trips = (size_t)settings.iterations};
        const pingpong_result result = pingpong_measure(world, &task);
        if (!path)
            path = tool_path_json(&result.path);
        json_array_append_new(rows, row_json(bytes, &result));
        if (reports && !settings.json)
            print_row(bytes, &result, path);
        if (bytes == settings.max_size)
            break;
    }
    /* Wrong data end the rank that finds them, which then never gets here. */
    tool_check(hem_barrier(world));
    json_t *report = json_pack("{s:s, s:i, s:i, s:o, s:o, s:b}", "mode", modes[settings.mode],
                               "ranks", hem_size(world), "peer", (int)settings.peer, "path", path,
                               "results", rows, "verified", true);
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

#include "tool.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAGE_BYTES 4096

const char *const tool_memories[] = {"host", "cuda", NULL};

static char speaker[64]; /* begins each message: the tool and its rank */
static time_t first_second;

hem_team *tool_start(cli_program *program, int argc, char **argv)
{
    hem_team *world = NULL;
    /* A tool words its failures itself, and tries some calls to see whether they are refused. */
    const hem_options options = {
        .struct_size = sizeof options, .on_error = HEM_ON_ERROR_RETURN, .quiet = true};
    const hem_status started = hem_init(&options, &world);
    first_second = (time_t)tool_now();
    snprintf(speaker, sizeof speaker, hem_size(world) > 1 ? "%s: rank %d" : "%s", program->name,
             hem_rank(world));

    /* A failed start is reported only afterwards, so that --help works on any machine. */
    program->quiet = hem_rank(world) > 0;
    const int outcome = cli_parse(program, argc, argv);
    if (outcome != CLI_RUN)
        tool_end(world, outcome);
    tool_check(started);
    return world;
}

void tool_end(hem_team *world, int exit_status)
{
    if (world)
        tool_check(hem_finalize(world));
    exit(exit_status);
}

void tool_fail(const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", speaker, text);
    /* With the world still open, the launcher should hear of a failure and not of a goodbye. */
    fflush(NULL);
    _Exit(EXIT_FAILURE);
}

void *tool_alloc(size_t bytes, const char *what)
{
    void *memory = memalign(PAGE_BYTES, (bytes / PAGE_BYTES + 1) * PAGE_BYTES);
    if (!memory)
        tool_fail("cannot allocate %zu bytes for %s", bytes, what);
    return memset(memory, 0, bytes);
}

double tool_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    /* Counted from boot, a double would lose the nanoseconds after some months. */
    return (double)(now.tv_sec - first_second) + 1e-9 * (double)now.tv_nsec;
}

hem_path tool_path(hem_team *world, int peer)
{
    hem_path path = {.struct_size = sizeof path};
    tool_check(hem_path_to(world, peer, &path));
    return path;
}

json_t *tool_path_json(const hem_path *path)
{
    return json_pack("{s:s, s:o, s:o, s:s}", "lane", hem_lane_name(path->lane), "transport",
                     cli_json_text(path->transport), "device", cli_json_text(path->device),
                     "gpu_route", hem_gpu_route_name(path->gpu_route));
}

void tool_print_path(json_t *path)
{
    const char *lane = "?", *transport = "?", *device = "?", *route = "?";
    json_unpack(path, "{s:s, s:s, s:s, s:s}", "lane", &lane, "transport", &transport, "device",
                &device, "gpu_route", &route);
    printf("%s lane, transport %s/%s", lane, transport, device);
    if (strcmp(route, hem_gpu_route_name(HEM_GPU_UNUSED)) != 0)
        printf(", GPU route %s", route);
}

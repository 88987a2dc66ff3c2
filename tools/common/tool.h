/* What the tools that run as ranks share. Where the library returns a failure, these exit. */
#ifndef TOOLS_TOOL_H
#define TOOLS_TOOL_H

#include "cli.h"

#include <hem.h>

/* The values of --memory. The index is true for the GPU. */
extern const char *const tool_memories[];
#define TOOL_MEMORY_OPTION(on_gpu)                                                                 \
    {                                                                                              \
        "memory", 0, "KIND", "where the data lie: host (default) or cuda",                         \
            .choice = (on_gpu), .choices = tool_memories                                           \
    }

/* Joins the world and reads the command line, about which only rank 0 speaks. */
hem_team *tool_start(cli_program *program, int argc, char **argv);
/* Collective. Leaves the world and exits. */
__attribute__((noreturn)) void tool_end(hem_team *world, int exit_status);
/* For what one rank may find alone: prints it and exits without waiting for the others. */
__attribute__((format(printf, 1, 2), noreturn)) void tool_fail(const char *format, ...);

static inline void tool_check(hem_status status)
{
    if (status != HEM_OK)
        tool_fail("%s", hem_last_error());
}

/* Zeroed, with its pages in place so that no timed loop faults them in. Release it with free. */
void *tool_alloc(size_t bytes, const char *what);
/* Seconds since tool_start. */
double tool_now(void);

/* Spreads every bit of a word over all of the result, and maps no two words to the same. */
static inline uint64_t tool_scramble(uint64_t word)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    for (int round = 0; round < 2; round++) {
        word = (word + 1) * golden_ratio;
        word ^= word >> 32;
    }
    return word;
}

hem_path tool_path(hem_team *world, int peer);
/* An object with the keys lane, transport, device and gpu_route. */
json_t *tool_path_json(const hem_path *path);
/* Prints such an object in words, with no newline. */
void tool_print_path(json_t *path);

#endif

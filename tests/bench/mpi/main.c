/* Takes two extended regular expressions, and runs the cases whose names match both. */
#include "bench.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

static regex_t patterns[2];

bool bench_wanted(const char *name)
{
    return regexec(&patterns[0], name, 0, NULL, 0) == 0 &&
           regexec(&patterns[1], name, 0, NULL, 0) == 0;
}

size_t bench_next_bytes(size_t bytes)
{
    const size_t most = 16 << 20;
    if (bytes == 0)
        return sizeof(double);
    return bytes == most ? 0 : bytes * (4 * bytes < most ? 4 : 2);
}

size_t bench_skewed(size_t size)
{
    const char *const percent = getenv("SKEW");
    return size + size * (percent ? strtoul(percent, NULL, 10) : 0) / 100;
}

void bench_check(hem_status status)
{
    if (status == HEM_OK)
        return;
    fprintf(stderr, "%s\n", hem_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void *bench_allocate(size_t bytes)
{
    void *const memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

static int allgather(const void *mine, void *all, size_t bytes, void *arg)
{
    (void)arg;
    return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 2; i++)
        if (regcomp(&patterns[i], argc > i + 1 ? argv[i + 1] : "", REG_EXTENDED | REG_NOSUB) != 0) {
            fprintf(stderr, "%s is not a regular expression\n", argv[i + 1]);
            return 2;
        }
    MPI_Init(&argc, &argv);
    hem_options options = {.struct_size = sizeof options, .allgather = allgather};
    MPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &options.size);
    hem_team *world;
    bench_check(hem_init(&options, &world));
    bench_halos(world);
    bench_transposes(world);
    bench_collectives(world);
    hem_team *on_ucp;
    options.lane = HEM_LANE_TAG;
    bench_check(hem_init(&options, &on_ucp));
    bench_messages(world, on_ucp);
    bench_check(hem_finalize(on_ucp));
    bench_stencil(world);
    bench_check(hem_finalize(world));
    MPI_Finalize();
    return 0;
}

/* Usage: side_by_side [PATTERN]    runs the cases whose names match the extended regex */
#include "bench.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

static regex_t pattern;

bool bench_wanted(const char *name)
{
    return regexec(&pattern, name, 0, NULL, 0) == 0;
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
    if (regcomp(&pattern, argc > 1 ? argv[1] : "", REG_EXTENDED | REG_NOSUB) != 0) {
        fprintf(stderr, "%s is not a regular expression\n", argv[1]);
        return 2;
    }
    MPI_Init(&argc, &argv);
    hem_options options = {.struct_size = sizeof options, .allgather = allgather};
    MPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &options.size);
    hem_team *world;
    bench_check(hem_init(&options, &world));
    if (options.rank == 0)
        printf("| %-38s | %10s | %10s | %8s |\n|---|--:|--:|--:|\n", "Case", "hem, us", "MPI, us",
               "Speed-up");
    bench_halos(world);
    bench_collectives(world);
    bench_check(hem_finalize(world));
    MPI_Finalize();
    regfree(&pattern);
    return 0;
}

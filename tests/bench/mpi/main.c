/* Takes two extended regular expressions, and runs the cases whose names match both. Given
   --describe, it prints a line about the job instead, and leaves hem alone. */
#include "bench.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>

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

static int count_nodes(void)
{
    MPI_Comm node;
    int place;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_free(&node);
    int leaders = place == 0;
    MPI_Allreduce(MPI_IN_PLACE, &leaders, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return leaders;
}

static void describe(int rank, int size)
{
    const int nodes = count_nodes();
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(mpi, &(int){0});
    /* After the name and the number, an MPI goes on about how it was built. */
    mpi[strcspn(mpi, ",\n")] = '\0';
    for (char *tab = mpi; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    if (rank == 0)
        printf("%s, UCX %s, %d rank%s on %d node%s\n", mpi, ucp_get_version_string(), size,
               size == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
}

static void run_cases(int rank, int size)
{
    hem_options options = {
        .struct_size = sizeof options, .rank = rank, .size = size, .allgather = allgather};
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
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 2; i++)
        if (regcomp(&patterns[i], argc > i + 1 ? argv[i + 1] : "", REG_EXTENDED | REG_NOSUB) != 0) {
            fprintf(stderr, "%s is not a regular expression\n", argv[i + 1]);
            return 2;
        }
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1 && strcmp(argv[1], "--describe") == 0)
        describe(rank, size);
    else
        run_cases(rank, size);
    MPI_Finalize();
    return 0;
}

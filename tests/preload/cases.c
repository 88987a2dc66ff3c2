/* A plain MPI program, whose argument names what it does around its collectives. */
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int rank, size;

static void check_sum(MPI_Comm comm, int factor)
{
    int ranks, sum = factor;
    MPI_Comm_size(comm, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == factor * ranks, "a sum");
}

/* Three times as many as hem has teams. Ranks free them in different orders. */
static void communicators(void)
{
    for (int i = 0; i < 1500; i++) {
        MPI_Comm made[2];
        MPI_Comm_dup(MPI_COMM_WORLD, &made[0]);
        MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + i) % size, &made[1]);
        check_sum(made[0], i);
        check_sum(made[1], -i);
        MPI_Comm_free(&made[rank % 2]);
        MPI_Comm_free(&made[1 - rank % 2]);
    }
}

static void too_many(void)
{
    for (int i = 0; i < 1030; i++) {
        MPI_Comm kept;
        MPI_Comm_dup(MPI_COMM_WORLD, &kept);
        check_sum(kept, i);
    }
}

static void *sum_often(void *comm)
{
    for (int i = 0; i < 200; i++)
        check_sum(*(MPI_Comm *)comm, i);
    return NULL;
}

static void threads(void)
{
    enum { THREADS = 3 };
    MPI_Comm comms[THREADS];
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, sum_often, &comms[(i + rank) % THREADS]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
}

/* Rank 1 comes to the barrier only once rank 0, which waits there, has pushed the message out. */
static void progress(void)
{
    static char data[1 << 24];
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Irecv(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    else if (rank == 1)
        MPI_Ssend(data, sizeof data, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static int handled;

static void count_error(MPI_Comm *comm, int *code, ...) /* NOLINT: MPI's type */
{
    (void)comm, (void)code;
    handled++;
}

static int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static void left_to_mpi(void)
{
    MPI_Comm half, inter;
    MPI_Errhandler counting;
    double value = rank, result;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 0, &inter);
    MPI_Barrier(inter);
    MPI_Barrier(MPI_COMM_SELF);
    MPI_Comm_create_errhandler(count_error, &counting);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, counting);
    CHECK(class_of(MPI_Bcast(&value, 1, MPI_DOUBLE, size, MPI_COMM_WORLD)) == MPI_ERR_ROOT, "root");
    CHECK(class_of(MPI_Bcast(&value, -1, MPI_DOUBLE, 0, MPI_COMM_WORLD)) == MPI_ERR_COUNT, "count");
    CHECK(class_of(MPI_Bcast(&value, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD)) == MPI_ERR_TYPE,
          "type");
    CHECK(class_of(MPI_Allreduce(&value, &result, 1, MPI_DOUBLE, MPI_BOR, MPI_COMM_WORLD)) ==
              MPI_ERR_OP,
          "op");
    CHECK(handled == 4, "the count of errors");
    check_sum(MPI_COMM_WORLD, 1);
}

static void mismatch(void)
{
    MPI_Errhandler counting;
    int value = 0;
    MPI_Comm_create_errhandler(count_error, &counting);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, counting);
    MPI_Barrier(MPI_COMM_WORLD);
    const int code = rank
                         ? MPI_Barrier(MPI_COMM_WORLD)
                         : MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(code != MPI_SUCCESS && handled == 1, "the error");
}

static void stall(void)
{
    MPI_Comm fresh;
    MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
    usleep(rank == 1 ? 500000 : 0);
    check_sum(MPI_COMM_WORLD, 1);
    usleep(rank == 1 ? 500000 : 0);
    MPI_Barrier(fresh);
}

/* More bytes than an int counts: in one item with a gap, and where there is one, in a large count.
 */
static void huge(void)
{
    enum { HALF = (1 << 30) + 8 };
    const size_t bytes = 2 * (size_t)HALF + 1;
    char *const data = calloc(bytes, 1);
    MPI_Datatype halves;
    MPI_Type_create_hvector(2, HALF, HALF + 1, MPI_CHAR, &halves);
    MPI_Type_commit(&halves);
    data[0] = data[HALF] = data[bytes - 1] = (char)(rank + 1);
    MPI_Bcast(data, 1, halves, 0, MPI_COMM_WORLD);
    CHECK(data[0] == 1 && data[HALF] == rank + 1 && data[bytes - 1] == 1, "a huge item");
#if MPI_VERSION >= 4
    MPI_Allreduce_c(MPI_IN_PLACE, data, (MPI_Count)bytes, MPI_INT8_T, MPI_SUM, MPI_COMM_WORLD);
    CHECK(data[bytes - 1] == size, "a large count");
#endif
    free(data);
}

static void mixed_counts(void)
{
    typedef int gatherv(const void *, MPI_Count, MPI_Datatype, void *, const MPI_Count *,
                        const MPI_Aint *, MPI_Datatype, MPI_Comm);
    gatherv *large; /* found as mpi4py finds it, even where the MPI has none */
    *(void **)&large = dlsym(RTLD_DEFAULT, "MPI_Allgatherv_c");
    int ranks[2];
    if (rank)
        large(&rank, 1, MPI_INT, ranks, (MPI_Count[]){1, 1}, (MPI_Aint[]){1, 0}, MPI_INT,
              MPI_COMM_WORLD);
    else
        MPI_Allgatherv(&rank, 1, MPI_INT, ranks, (int[]){1, 1}, (int[]){1, 0}, MPI_INT,
                       MPI_COMM_WORLD);
    CHECK(ranks[0] == 1 && ranks[1] == 0, "a gather by both widths");
    large(&size, 1, MPI_INT, ranks + 1, (MPI_Count[]){1}, (MPI_Aint[]){0}, MPI_INT, MPI_COMM_SELF);
    CHECK(ranks[0] == 1 && ranks[1] == size, "a large gather that is left to MPI");
}

/* hem refuses rank 0's buffers until they are packed, and only that rank takes the fast path. */
static void in_the_gaps(void)
{
    MPI_Datatype one;
    MPI_Type_contiguous(1, MPI_INT, &one);
    MPI_Type_commit(&one);
    int cells[3] = {0, 7 + rank, 0};
    MPI_Allgatherv(&cells[1], 1, rank ? one : MPI_INT, cells, (int[]){1, 1}, (int[]){0, 2}, MPI_INT,
                   MPI_COMM_WORLD);
    CHECK(cells[0] == 7 && cells[2] == 8, "a gather around what is sent");
    MPI_Type_free(&one);
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(communicators), CASE(too_many),   CASE(threads), CASE(progress),
                 CASE(left_to_mpi),   CASE(mismatch),   CASE(stall),   CASE(huge),
                 CASE(mixed_counts),  CASE(in_the_gaps)};
    const int wanted = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int level, found = 0;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int arg = 1; arg < argc; arg++)
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
            if (strcmp(argv[arg], cases[i].name) == 0)
                cases[i].run(), found++;
    CHECK(found == argc - 1 && level >= wanted, "the command line");
    MPI_Finalize();
    return 0;
}

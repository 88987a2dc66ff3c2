/* hem_mpi.h on three ranks. It is compiled as C++, and the example as C. */
#include <hem_mpi.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(truth) expect(truth, #truth, __LINE__)

static int rank, size;

static void expect(bool truth, const char *text, int line)
{
    if (truth)
        return;
    fprintf(stderr, "in_mpi.c:%d: rank %d: not %s; last error: %s\n", line, rank, text,
            hem_last_error());
    exit(EXIT_FAILURE);
}

/* MPI's profiling interface lets one run claim each thread level, and see what hem then calls. */
static int claimed_level = MPI_THREAD_SINGLE, probes;

int MPI_Query_thread(int *provided)
{
    *provided = claimed_level;
    return MPI_SUCCESS;
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    probes++;
    return PMPI_Iprobe(source, tag, comm, flag, status);
}

static void expect_refusal(MPI_Comm comm, const char *cause)
{
    hem_team *world = NULL;
    EXPECT(hem_init_mpi(comm, NULL, &world) == HEM_ERR_ARGUMENT && !world);
    EXPECT(strstr(hem_last_error(), cause) != NULL);
}

/* Ranks 2 and 0, in that order, make one world, and rank 1 another. */
static void test_sub_communicators(void)
{
    static hem_options options;
    options.lane = HEM_LANE_AM;
    options.rank = options.size = 77;
    MPI_Comm part, inter;
    hem_team *world = NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &part);
    MPI_Intercomm_create(part, 0, MPI_COMM_WORLD, rank == 1 ? 2 : 1, 0, &inter);
    expect_refusal(inter, "intercommunicator");
    MPI_Comm_free(&inter);
    EXPECT(hem_init_mpi(part, &options, &world) == HEM_OK);
    MPI_Comm_free(&part);

    int members[2] = {-1, -1};
    EXPECT(hem_allgather(world, &rank, members, sizeof rank) == HEM_OK);
    EXPECT(rank == 1 ? members[0] == 1 && members[1] == -1 : members[0] == 2 && members[1] == 0);
    static hem_path path;
    if (rank != 1)
        EXPECT(hem_path_to(world, 1 - hem_rank(world), &path) == HEM_OK &&
               path.lane == HEM_LANE_AM);
    EXPECT(hem_finalize(world) == HEM_OK);
}

/* Whether rank 0's long synchronous send ends in time, while its receiver is waiting in hem. */
static bool send_ends(hem_team *world, double seconds)
{
    static char data[1 << 18];
    MPI_Request request = MPI_REQUEST_NULL;
    int ended = 0;
    memset(data, rank == 0, sizeof data);
    if (rank == 1) {
        MPI_Irecv(data, sizeof data, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &request);
        EXPECT(hem_send(world, NULL, 0, 0, 0) == HEM_OK);
    } else if (rank == 0) {
        EXPECT(hem_recv(world, NULL, 0, 1, 0, NULL) == HEM_OK);
        MPI_Issend(data, sizeof data, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &request);
        for (const double began = MPI_Wtime(); !ended && MPI_Wtime() - began < seconds;)
            MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
    }
    EXPECT(hem_bcast(world, &ended, sizeof ended, 0) == HEM_OK);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(data[sizeof data - 1] == (rank < 2));
    return ended;
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void test_own_idle_leaves_mpi_stuck(void)
{
    static hem_options options;
    static int calls;
    options.idle = count_call;
    options.idle_arg = &calls;
    hem_team *world = NULL;
    EXPECT(hem_init_mpi(MPI_COMM_WORLD, &options, &world) == HEM_OK);
    EXPECT(!send_ends(world, 0.1));
    EXPECT(rank != 1 || calls > 0);
    EXPECT(hem_finalize(world) == HEM_OK);
}

/* A message lies unreceived throughout, with the very tag for which hem probes. */
static hem_team *test_progress_beside_callers_message(void)
{
    int got = -1;
    MPI_Request request;
    MPI_Status status;
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 32767, MPI_COMM_WORLD, &request);
    MPI_Probe(MPI_ANY_SOURCE, 32767, MPI_COMM_WORLD, &status);
    hem_team *world = NULL;
    EXPECT(hem_init_mpi(MPI_COMM_WORLD, NULL, &world) == HEM_OK);
    EXPECT(hem_rank(world) == rank && hem_size(world) == size);
    EXPECT(send_ends(world, 10));
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    EXPECT(got == (rank + size - 1) % size && status.MPI_TAG == 32767);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return world;
}

/* Most values tie, and the padding would pick other winners than the locations. */
#define COMPARE_PAIRS(T, mpi_type, type)                                                           \
    for (int most = 0; most < 2; most++) {                                                         \
        struct {                                                                                   \
            T value;                                                                               \
            int location;                                                                          \
        } mine[27], ours[27], theirs[27];                                                          \
        memset(mine, 0x21 * (rank + 1), sizeof mine);                                              \
        for (int i = 0; i < 27; i++) {                                                             \
            mine[i].value = (T)(i / (rank * rank * 2 + 1) % 3 - 1);                                \
            mine[i].location = 1 - rank;                                                           \
        }                                                                                          \
        MPI_Allreduce(mine, theirs, 27, mpi_type, most ? MPI_MAXLOC : MPI_MINLOC, MPI_COMM_WORLD); \
        EXPECT(hem_allreduce(world, mine, ours, 27, type, most ? HEM_MAXLOC32 : HEM_MINLOC32) ==   \
               HEM_OK);                                                                            \
        for (int i = 0; i < 27; i++)                                                               \
            EXPECT(ours[i].value == theirs[i].value && ours[i].location == theirs[i].location);    \
    }

static void test_pairs_as_in_mpi(hem_team *world)
{
    COMPARE_PAIRS(double, MPI_DOUBLE_INT, HEM_F64)
    COMPARE_PAIRS(float, MPI_FLOAT_INT, HEM_F32)
    COMPARE_PAIRS(long, MPI_LONG_INT, HEM_I64)
    COMPARE_PAIRS(int, MPI_2INT, HEM_I32)
    COMPARE_PAIRS(short, MPI_SHORT_INT, HEM_I16)
}

static void *idle_once(void *probed)
{
    const int before = probes;
    hem_mpi_idle(NULL);
    *(bool *)probed = probes > before;
    return NULL;
}

static void test_thread_level(int level, bool main_may_call, bool other_may_call)
{
    bool probed;
    pthread_t other;
    claimed_level = level;
    idle_once(&probed);
    EXPECT(probed == main_may_call);
    EXPECT(pthread_create(&other, NULL, idle_once, &probed) == 0 && pthread_join(other, NULL) == 0);
    EXPECT(probed == other_may_call);
}

int main(int argc, char **argv)
{
    int provided;
    expect_refusal(MPI_COMM_WORLD, "MPI_Init");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(size == 3 && provided == MPI_THREAD_MULTIPLE);
    expect_refusal(MPI_COMM_NULL, "MPI_COMM_NULL");
    test_sub_communicators();
    test_own_idle_leaves_mpi_stuck();
    hem_team *const world = test_progress_beside_callers_message();
    test_pairs_as_in_mpi(world);
    test_thread_level(MPI_THREAD_SINGLE, true, false);
    test_thread_level(MPI_THREAD_FUNNELED, true, false);
    test_thread_level(MPI_THREAD_SERIALIZED, false, false);
    test_thread_level(MPI_THREAD_MULTIPLE, true, true);
    MPI_Finalize();

    test_thread_level(MPI_THREAD_MULTIPLE, false, false);
    expect_refusal(MPI_COMM_WORLD, "MPI_Finalize");
    EXPECT(hem_barrier(world) == HEM_OK && hem_finalize(world) == HEM_OK);
    /* In one write: MPICH unbuffers the stream, and lines of different ranks would mix. */
    fputs("passed\n", stdout);
    return 0;
}

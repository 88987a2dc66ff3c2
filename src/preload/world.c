/* hem starts and ends with MPI. */
#include "back.h"

#include <stdio.h>

hem_team *world;
verdict why_no_world = NOT_RUNNING;
unsigned skipped;
MPI_Comm own_self, own_world;

static int allgather(const void *mine, void *all, size_t bytes, void *arg)
{
    (void)arg;
    return OWN(Allgather)(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, own_world);
}

/* A probe advances MPI's transfers if it finds nothing, and nobody sends on this communicator. */
static void advance_mpi(void *arg)
{
    (void)arg;
    PMPI_Iprobe(MPI_ANY_SOURCE, 0, own_world, &(int){0}, MPI_STATUS_IGNORE);
}

static MPI_Comm own_copy(MPI_Comm comm)
{
    MPI_Comm copy;
    PMPI_Comm_dup(comm, &copy);
    PMPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    return copy;
}

/* What any rank skips, all must. */
static void read_skipped(int rank)
{
    static const char separators[] = ",; \t";
    const char *word = getenv("HEM_PRELOAD_SKIP");
    for (size_t length; word && *(word += strspn(word, separators)); word += length) {
        length = strcspn(word, separators);
        const call_number call = collective_named(word, length);
        if (call != CALLS)
            skipped |= 1U << call;
        else if (rank == 0)
            fprintf(stderr,
                    "hem_preload: HEM_PRELOAD_SKIP has '%.*s', which is ignored: name "
                    "blocking collectives, as in bcast,allreduce\n",
                    (int)length, word);
    }
    OWN(Allreduce)(MPI_IN_PLACE, &skipped, 1, MPI_UNSIGNED, MPI_BOR, own_world);
}

static void start(void)
{
    int level;
    PMPI_Query_thread(&level);
    own_self = own_copy(MPI_COMM_SELF);
    own_world = own_copy(MPI_COMM_WORLD);
    const char *const policy = getenv("HEM_WAIT_POLICY");
    /* Asleep, a rank would hold up MPI's transfers. */
    hem_options options = {.allgather = allgather,
                           .idle = advance_mpi,
                           .log = report_text,
                           .threads = level == MPI_THREAD_MULTIPLE,
                           .on_error = HEM_ON_ERROR_RETURN,
                           .wait_policy = policy && *policy ? HEM_WAIT_AUTO : HEM_WAIT_SPIN};
    PMPI_Comm_rank(own_world, &options.rank);
    PMPI_Comm_size(own_world, &options.size);
    report_begin();
    read_skipped(options.rank);
    if (options.size == 1) {
        why_no_world = ONE_RANK;
    } else if (hem_init(&options, &world) == HEM_OK) {
        types_begin();
        teams_begin();
    } else if (options.rank == 0) {
        fprintf(stderr,
                "hem_preload: the program runs on its MPI alone, since hem cannot start: %s\n",
                hem_last_error());
    }
}

static bool has_started;

int on_Init(int *argc, char ***argv)
{
    const int error = OWN(Init)(argc, argv);
    if ((has_started = error == MPI_SUCCESS))
        start();
    return error;
}

int on_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    const int error = OWN(Init_thread)(argc, argv, required, provided);
    if ((has_started = error == MPI_SUCCESS))
        start();
    return error;
}

/* What the callbacks of attributes call from here on goes to MPI. After a failure some ranks will
   never come, so nothing more is collective. */
int on_Finalize(void)
{
    hem_team *const ending = world;
    world = NULL;
    current_call = CALL_Finalize;
    const bool is_whole = !ending || hem_finalize(ending) == HEM_OK;
    if (ending) {
        teams_end();
        types_end();
    }
    if (has_started && is_whole) {
        report_end();
        PMPI_Comm_free(&own_world);
        PMPI_Comm_free(&own_self);
    }
    has_started = false;
    return OWN(Finalize)();
}

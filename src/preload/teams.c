/* A communicator's team. Freeing a team would wait for all its ranks, which MPI_Comm_free seldom
   does. So teams are kept, lanes and all, for the next communicator of the same ranks. */
#include "back.h"

#include <pthread.h>
#include <time.h>

enum { MOST_TEAMS = 1024, WORD_BITS = 64, PATIENCE_NS = 100000000 };

typedef struct pooled_team {
    hem_team *team;
    uint64_t digest;  /* of its ranks */
    atomic_bool idle; /* orders nothing: the next owner meets the other ranks first */
} pooled_team;

/* The lock guards the pool, and lets one thread at a time make a team. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pooled_team pool[MOST_TEAMS];
static size_t pool_count;
static int communicator_key;

/* A handle may come again once its communicator has been freed. That takes the program's own
   synchronisation, which orders the count too. */
static atomic_uint frees;
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    MPI_Comm comm;
    communicator *own;
    unsigned frees;
} last;

char *scratch_for(scratch *room, size_t bytes)
{
    enum { KEPT_BYTES = 1 << 24 };
    if (!room->at || bytes > room->bytes || (room->bytes > KEPT_BYTES && bytes <= KEPT_BYTES)) {
        free(room->at);
        room->at = malloc(bytes + 1);
        room->bytes = room->at ? bytes : 0;
    }
    return room->at;
}

static int on_free(MPI_Comm comm, int key, void *value, void *arg)
{
    (void)comm, (void)key, (void)arg;
    communicator *const own = value;
    atomic_fetch_add_explicit(&frees, 1, memory_order_relaxed);
    if (world && own->made_op)
        (void)hem_op_free(own->team, own->made_op);
    if (own->pooled)
        atomic_store_explicit(&own->pooled->idle, true, memory_order_relaxed);
    free(own->packed[0].at);
    free(own->packed[1].at);
    free(own->operands.at);
    free(own);
    return MPI_SUCCESS;
}

/* `ranks` has room for twice as many. */
static bool find_in_world(MPI_Comm comm, int size, int *ranks)
{
    MPI_Group groups[2];
    PMPI_Comm_group(comm, &groups[0]);
    PMPI_Comm_group(MPI_COMM_WORLD, &groups[1]);
    for (int rank = 0; rank < size; rank++)
        ranks[size + rank] = rank;
    PMPI_Group_translate_ranks(groups[0], size, ranks + size, groups[1], ranks);
    PMPI_Group_free(&groups[0]);
    PMPI_Group_free(&groups[1]);
    bool found = true;
    for (int rank = 0; rank < size; rank++)
        found &= ranks[rank] != MPI_UNDEFINED;
    return found;
}

static uint64_t digest_of(const int *ranks, int size)
{
    uint64_t digest = 0;
    for (int rank = 0; rank < size; rank++)
        digest = (digest + (uint64_t)ranks[rank] + 1) * 0x9e3779b97f4a7c15;
    return digest;
}

static bool is_of(const pooled_team *one, uint64_t digest, const int *ranks, int size)
{
    bool same = one->digest == digest && hem_size(one->team) == size;
    for (int rank = 0; same && rank < size; rank++)
        same = hem_rank_in_world(one->team, rank) == ranks[rank];
    return same;
}

static bool has_ended(void *request)
{
    int done;
    return PMPI_Test(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done;
}

/* All ranks have made the teams of these ranks in one order, so a bit means the same to each. */
typedef struct {
    uint64_t has_lock, idle[MOST_TEAMS / WORD_BITS];
} terms;

/* Leaves what holds on all ranks. It waits in hem, which warns of a stall. */
static bool agree(MPI_Comm comm, terms *mine)
{
    MPI_Request request;
    terms *const lasting = malloc(sizeof *mine);
    if (!lasting) {
        (void)hem_abort(world, "memory ran out");
        return false;
    }
    *lasting = *mine;
    PMPI_Iallreduce(MPI_IN_PLACE, lasting, sizeof *mine, MPI_BYTE, MPI_BAND, comm, &request);
    /* MPI cannot take the request back, so after a failure it keeps the memory. */
    if (hem_progress_until(world, has_ended, &request) != HEM_OK)
        return false; /* NOLINT(clang-analyzer-unix.Malloc) */
    *mine = *lasting;
    free(lasting);
    return true;
}

static verdict take_team(MPI_Comm comm, const int *ranks, communicator *own, bool has_lock)
{
    const uint64_t digest = digest_of(ranks, own->size);
    terms agreed = {.has_lock = has_lock};
    pooled_team *alike[MOST_TEAMS];
    size_t count = 0;
    for (pooled_team *one = pool; has_lock && one < pool + pool_count; one++)
        if (is_of(one, digest, ranks, own->size)) {
            const uint64_t idle = atomic_load_explicit(&one->idle, memory_order_relaxed);
            agreed.idle[count / WORD_BITS] |= idle << count % WORD_BITS;
            alike[count++] = one;
        }
    if (!agree(comm, &agreed))
        return TAKEN;
    if (!agreed.has_lock)
        return THREADS_CLASH;
    for (size_t i = 0; i < count && !own->pooled; i++)
        own->pooled = agreed.idle[i / WORD_BITS] >> i % WORD_BITS & 1 ? alike[i] : NULL;
    if (!own->pooled) {
        const hem_status status = hem_team_create(world, ranks, own->size, &pool[pool_count].team);
        if (status == HEM_ERR_UNSUPPORTED)
            return NO_TEAM;
        if (status != HEM_OK) {
            (void)hem_abort(world, "a communicator has got no team");
            return TAKEN;
        }
        own->pooled = &pool[pool_count++];
        own->pooled->digest = digest;
    }
    atomic_store_explicit(&own->pooled->idle, false, memory_order_relaxed);
    own->team = own->pooled->team;
    return TAKEN;
}

static bool lock_soon(void)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += PATIENCE_NS;
    end = (struct timespec){end.tv_sec + end.tv_nsec / 1000000000, end.tv_nsec % 1000000000};
    return pthread_mutex_timedlock(&lock, &end) == 0;
}

/* Ranks' threads may come to two communicators in opposite orders, so nobody waits long for the
   lock. After a clash rank 0 takes it first, or they would clash again and again. */
static bool try_lock(MPI_Comm comm, const communicator *own)
{
    if (!own->has_clashed)
        return pthread_mutex_trylock(&lock) == 0;
    const bool leader_may = own->rank != 0 || lock_soon();
    terms agreed = {.has_lock = leader_may};
    const bool others_may = agree(comm, &agreed) && agreed.has_lock;
    return own->rank == 0 ? leader_may : others_may && lock_soon();
}

static verdict judge(MPI_Comm comm, communicator *own)
{
    int is_inter, *const ranks = (int *)own->lists;
    PMPI_Comm_test_inter(comm, &is_inter);
    if (is_inter || own->size == 1)
        return is_inter ? INTERCOMMUNICATOR : ONE_RANK;
    if (!find_in_world(comm, own->size, ranks))
        return BEYOND_WORLD;
    const bool has_lock = try_lock(comm, own);
    const verdict result = take_team(comm, ranks, own, has_lock);
    own->has_clashed = result == THREADS_CLASH;
    if (has_lock)
        pthread_mutex_unlock(&lock);
    return result;
}

static communicator *meet(MPI_Comm comm)
{
    int size;
    PMPI_Comm_size(comm, &size);
    communicator *const own = calloc(1, sizeof *own + 4 * (size_t)size * sizeof(size_t));
    if (!own)
        return NULL;
    *own = (communicator){.verdict = THREADS_CLASH, .size = size, .lists = (size_t *)(own + 1)};
    PMPI_Comm_rank(comm, &own->rank);
    PMPI_Comm_set_attr(comm, communicator_key, own);
    return own;
}

static verdict look_up(MPI_Comm comm, communicator **result)
{
    static communicator failed = {.verdict = TAKEN};
    int is_known;
    if (comm == MPI_COMM_NULL || !comm ||
        PMPI_Comm_get_attr(comm, communicator_key, result, &is_known) != MPI_SUCCESS)
        return WRONG;
    if (!is_known && !(*result = meet(comm))) {
        (void)hem_abort(world, "memory ran out");
        *result = &failed;
    }
    if ((*result)->verdict == THREADS_CLASH)
        (*result)->verdict = judge(comm, *result);
    last.comm = comm;
    last.own = (*result)->team ? *result : NULL;
    last.frees = atomic_load_explicit(&frees, memory_order_relaxed);
    return (*result)->verdict;
}

verdict communicator_of(MPI_Comm comm, communicator **result)
{
    if (!world)
        return why_no_world;
    if (last.comm != comm || !last.own ||
        last.frees != atomic_load_explicit(&frees, memory_order_relaxed))
        return look_up(comm, result);
    *result = last.own;
    return TAKEN;
}

/* The world gets its team at once, so that a stall in its first collective names the late rank. */
void teams_begin(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &communicator_key, NULL);
    (void)look_up(MPI_COMM_WORLD, &(communicator *){NULL});
}

void teams_end(void)
{
    PMPI_Comm_delete_attr(MPI_COMM_WORLD, communicator_key);
    PMPI_Comm_free_keyval(&communicator_key);
}

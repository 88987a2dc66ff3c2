/* From one of MPI's collectives to hem's. A buffer goes as it lies if it can, and else packed. */
#include "usual.h"

#include <stdio.h>

enum { SEND, RECV };

typedef enum { NOTHING, ONE, ONE_AT_ROOT, ALL, ALL_AT_ROOT } contents;

static const struct {
    contents holds[2];
    bool reduces;
} forms[] = {
    [HEM_BARRIER] = {{NOTHING, NOTHING}, false}, [HEM_BCAST] = {{NOTHING, ONE}, false},
    [HEM_REDUCE] = {{ONE, ONE_AT_ROOT}, true},   [HEM_ALLREDUCE] = {{ONE, ONE}, true},
    [HEM_REDUCE_SCATTER] = {{ALL, ONE}, true},   [HEM_SCAN] = {{ONE, ONE}, true},
    [HEM_EXSCAN] = {{ONE, ONE}, true},           [HEM_GATHER] = {{ONE, ALL_AT_ROOT}, false},
    [HEM_SCATTER] = {{ALL_AT_ROOT, ONE}, false}, [HEM_ALLGATHER] = {{ONE, ALL}, false},
    [HEM_ALLTOALL] = {{ALL, ALL}, false},        [HEM_REDUCE_SCATTERV] = {{ALL, ONE}, true},
    [HEM_GATHERV] = {{ONE, ALL_AT_ROOT}, false}, [HEM_SCATTERV] = {{ALL_AT_ROOT, ONE}, false},
    [HEM_ALLGATHERV] = {{ONE, ALL}, false},      [HEM_ALLTOALLV] = {{ALL, ALL}, false}};

/* A side, on its way to hem. */
typedef struct {
    const side *given;
    int blocks; /* that this rank uses: 0, 1 or one for each rank */
    bool listed, packed;
    const datatype *type; /* unless each block has its own */
    datatype type_room;
    size_t bytes; /* of all blocks */
    char *data;
    size_t *sizes, *offsets; /* if listed; in bytes, from data */
} buffer;

typedef struct {
    const collective *call;
    communicator *own;
    buffer buffers[2];
    bool shifts; /* a reduce-scatter in place, whose result MPI wants at the start */
    bool own_blocks_differ;
    int in_place; /* the buffer that stands for both, or -1 */
    bool as_is;   /* values are reduced with their gaps */
    hem_collective made;
} job;

static inline int64_t entry(const job *work, const void *list, int index)
{
    return work->call->large ? ((const int64_t *)list)[index] : ((const int *)list)[index];
}

static inline size_t item_bytes(const job *work, const datatype *type)
{
    return work->as_is ? (size_t)type->extent : type->bytes;
}

typedef struct {
    const datatype *type;
    int64_t count, offset; /* the latter in bytes */
    datatype type_room;
} block;

/* Blocks must be asked for in their order, into the same one. An empty one may have no type. */
static inline bool next_block(const job *work, const buffer *of, int index, block *next)
{
    const side *const given = of->given;
    const int64_t after =
        index > 0 && next->type ? next->offset + next->count * next->type->extent : 0;
    next->count = of->listed ? entry(work, given->counts, index) : given->count;
    next->type = !given->types ? of->type
                 : next->count ? datatype_of(given->types[index], &next->type_room)
                               : NULL;
    next->offset = !of->listed || !given->displacements ? after
                                                        : entry(work, given->displacements, index) *
                                                              (given->types ? 1 : of->type->extent);
    return next->count == 0 || (next->count > 0 && next->type);
}

static bool read_lists(const job *work, buffer *into)
{
    const bool needs_displacements = work->call->kind != HEM_REDUCE_SCATTERV;
    if (!into->given->counts || (needs_displacements && !into->given->displacements))
        return false;
    block next = {0};
    int64_t least = 0;
    for (int i = 0; i < into->blocks; i++) {
        if (!next_block(work, into, i, &next))
            return false;
        into->sizes[i] = next.type ? (size_t)next.count * item_bytes(work, next.type) : 0;
        into->offsets[i] = (size_t)next.offset;
        into->bytes += into->sizes[i];
        into->packed |= into->sizes[i] > 0 && !next.type->dense && !work->as_is;
        least = into->sizes[i] > 0 && next.offset < least ? next.offset : least;
    }
    for (int i = 0; i < into->blocks; i++)
        into->offsets[i] = into->sizes[i] > 0 ? into->offsets[i] - (size_t)least : 0;
    into->data += least;
    return true;
}

/* False if it is wrong. */
static inline bool read_buffer(const job *work, buffer *into)
{
    const side *const given = into->given;
    into->data = into->blocks > 0 ? (char *)given->buffer : NULL;
    into->bytes = 0;
    into->packed = false;
    if (into->blocks == 0)
        return true;
    if (given->buffer == MPI_IN_PLACE ||
        (!into->type && !given->types &&
         !(into->type = datatype_of(given->type, &into->type_room))))
        return false;
    if (into->listed ? !read_lists(work, into) : !into->type)
        return false;
    if (!into->listed) {
        into->bytes = (size_t)given->count * item_bytes(work, into->type) * (size_t)into->blocks;
        into->packed = into->bytes > 0 && !into->type->dense && !work->as_is;
    }
    into->packed |= given->types && !given->buffer && into->bytes > 0;
    return (into->listed || given->count >= 0) &&
           (given->buffer || into->packed || into->bytes == 0);
}

/* In place, only the buffer that holds more is read. */
static inline void find_blocks(job *work)
{
    const collective *const call = work->call;
    const communicator *const own = work->own;
    const contents *const holds = forms[call->kind].holds;
    for (int i = SEND; i <= RECV; i++) {
        buffer *const one = &work->buffers[i];
        const bool is_unused =
            holds[i] == NOTHING ||
            ((holds[i] == ONE_AT_ROOT || holds[i] == ALL_AT_ROOT) && own->rank != call->root);
        one->given = i == SEND ? &call->send : &call->recv;
        one->blocks = is_unused ? 0 : holds[i] >= ALL ? own->size : 1;
        one->listed = holds[i] >= ALL && call->kind >= HEM_REDUCE_SCATTERV;
        one->type = NULL;
        one->sizes = own->lists + 2 * (size_t)i * (size_t)own->size;
        one->offsets = one->sizes + own->size;
    }
    const int small = holds[SEND] == ALL_AT_ROOT ? RECV : SEND;
    const bool is_in_place =
        work->buffers[small].given->buffer == MPI_IN_PLACE && work->buffers[!small].blocks > 0;
    work->in_place = is_in_place ? !small : -1;
    if (is_in_place)
        work->buffers[small].blocks = 0;
    else if (call->kind == HEM_EXSCAN && own->rank == 0)
        work->buffers[RECV].blocks = 0;
}

/* Between the user's buffer and the packed one: the blocks from `first` to `last`. */
static bool move_blocks(const job *work, const buffer *of, int first, int last, bool packs)
{
    block next = {0};
    char *packed = of->data;
    for (int i = 0; i < of->blocks; i++) {
        next_block(work, of, i, &next);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        void *const place = (void *)((uintptr_t)of->given->buffer + (uintptr_t)next.offset);
        if (next.count > 0 && i >= first && i <= last &&
            !(packs ? pack(next.type, place, (size_t)next.count, packed)
                    : unpack(next.type, place, (size_t)next.count, packed)))
            return false;
        packed += next.count > 0 ? (size_t)next.count * next.type->bytes : 0;
    }
    return true;
}

static bool stage(job *work, int which)
{
    buffer *const one = &work->buffers[which];
    const hem_collective_kind kind = work->call->kind;
    const int rank = work->own->rank;
    if (!(one->data = scratch_for(&work->own->packed[which], one->bytes)))
        return false;
    for (int i = 0; one->listed && i < one->blocks; i++)
        one->offsets[i] = i > 0 ? one->offsets[i - 1] + one->sizes[i - 1] : 0;
    if (which == work->in_place && forms[kind].holds[SEND] == ONE && one->blocks > 1)
        return move_blocks(work, one, rank, rank, true);
    const bool is_read =
        which == SEND || which == work->in_place || (kind == HEM_BCAST && rank == work->call->root);
    return !is_read || move_blocks(work, one, 0, one->blocks, true);
}

/* Of this rank's own block. */
static inline size_t block_bytes(const job *work, const buffer *of)
{
    return of->listed       ? of->sizes[work->own->rank]
           : of->blocks > 1 ? (size_t)of->given->count * item_bytes(work, of->type)
                            : of->bytes;
}

/* Programs count on it that only the start of the buffer changes. */
static inline bool goes_aside(const job *work)
{
    return work->shifts && !work->buffers[RECV].packed && work->buffers[RECV].bytes > 0;
}

static inline void aim(job *work)
{
    hem_collective *const made = &work->made;
    const buffer *const send = &work->buffers[work->in_place == RECV ? RECV : SEND];
    const buffer *const recv = &work->buffers[work->in_place == SEND ? SEND : RECV];
    made->send = send->bytes > 0 ? send->data : NULL;
    made->recv = recv->bytes > 0 ? recv->data : NULL;
    if (goes_aside(work))
        made->recv = work->own->packed[RECV].at;
    made->send_counts = send->sizes;
    made->send_offsets = send->offsets;
    made->recv_counts = recv->sizes;
    made->recv_offsets = recv->offsets;
    if (made->kind == HEM_REDUCE_SCATTERV)
        for (int rank = 0; rank < send->blocks; rank++)
            recv->sizes[rank] = (size_t)entry(work, send->given->counts, rank);
}

static bool finish(const job *work)
{
    const buffer *const recv = &work->buffers[RECV];
    if (goes_aside(work) && recv->data && work->made.recv)
        memcpy(recv->data, work->made.recv, recv->bytes);
    /* The root's data may be read-only. */
    return !recv->packed ||
           (work->call->kind == HEM_BCAST && work->own->rank == work->call->root) ||
           move_blocks(work, recv, 0, recv->blocks, false);
}

static inline hem_status attempt(job *work)
{
    for (int i = SEND; i <= RECV; i++)
        if (work->buffers[i].packed && !stage(work, i))
            return HEM_ERR_MEMORY;
    if (goes_aside(work) && !scratch_for(&work->own->packed[RECV], work->buffers[RECV].bytes))
        return HEM_ERR_MEMORY;
    aim(work);
    const hem_status status = hem_collective_run(work->own->team, &work->made);
    return status != HEM_OK || finish(work) ? status : HEM_ERR_MEMORY;
}

/* hem has done nothing if it refuses the buffers, as where one lies in the other's gaps, or on a
   GPU that it cannot use. MPI can pack those. */
static hem_status attempt_packed(job *work, hem_status refusal)
{
    if (work->as_is && !work->own->type->dense)
        return refusal;
    for (int i = SEND; i <= RECV; i++)
        work->buffers[i].packed = work->buffers[i].bytes > 0;
    return attempt(work);
}

/* `refusal` is that of the fast path, or HEM_OK. With HEM_CHECK all ranks must try equally often.
 */
static inline hem_status perform(job *work, hem_status refusal)
{
    buffer *const send = &work->buffers[SEND], *const recv = &work->buffers[RECV];
    /* An MPI may put up with it, but it would wait in vain for ranks that cannot see it. */
    if (work->own_blocks_differ)
        return hem_set_last_error(HEM_ERR_ARGUMENT,
                                  "its own block has another size in the send "
                                  "buffer than in the receive buffer: make the counts agree");
    if (forms[work->made.kind].reduces && !work->made.op) {
        const hem_status status = lend_operator(work->own, &work->made.op);
        if (status != HEM_OK)
            return status;
    }
    /* hem would take it to mean in place. */
    send->packed |= !forms[work->made.kind].reduces && send->data == recv->data && send->bytes > 0;
    const hem_status status = refusal != HEM_OK ? refusal : attempt(work);
    return status == HEM_ERR_ARGUMENT || status == HEM_ERR_UNSUPPORTED
               ? attempt_packed(work, status)
               : status;
}

static inline verdict read_reduction(job *work)
{
    buffer *const send = &work->buffers[SEND];
    const datatype *const type = datatype_of(work->call->recv.type, &send->type_room);
    if (!type)
        return WRONG;
    send->type = work->buffers[RECV].type = type;
    return choose_operator(work->own, work->call->op, type, &work->made, &work->as_is);
}

static inline verdict read_call(job *work)
{
    const collective *const call = work->call;
    const buffer *const send = &work->buffers[SEND], *const recv = &work->buffers[RECV];
    if (call->root < 0 || call->root >= work->own->size)
        return WRONG;
    find_blocks(work);
    const verdict reduction = forms[call->kind].reduces ? read_reduction(work) : TAKEN;
    if (reduction != TAKEN)
        return reduction;
    if (!read_buffer(work, &work->buffers[SEND]) || !read_buffer(work, &work->buffers[RECV]))
        return WRONG;
    const size_t bytes = block_bytes(work, send->blocks > 0 ? send : recv);
    work->made.count = forms[call->kind].reduces ? (size_t)call->recv.count : bytes;
    work->own_blocks_differ =
        send->blocks > 0 && recv->blocks > 0 && block_bytes(work, recv) != bytes;
    /* MPI returns at once, where hem's ranks would still meet. */
    return bytes == 0 && call->kind != HEM_BARRIER && call->kind < HEM_REDUCE_SCATTERV ? SLOWER
                                                                                       : TAKEN;
}

static inline bool is_reduce_scatter(const collective *call)
{
    return call->kind == HEM_REDUCE_SCATTER || call->kind == HEM_REDUCE_SCATTERV;
}

/* Gives it the form of the other collectives. */
static const collective *complete_reduce_scatter(job *work, collective *copy)
{
    *copy = *work->call;
    work->shifts = copy->send.buffer == MPI_IN_PLACE || copy->send.buffer == copy->recv.buffer;
    if (work->shifts)
        copy->send.buffer = copy->recv.buffer;
    if (copy->send.counts)
        copy->recv.count = entry(work, copy->send.counts, work->own->rank);
    return copy;
}

/* hem has logged why a world broke. The other ranks would wait for one that has failed alone. */
static int fail(const collective *call, hem_status status)
{
    if (status == HEM_ERR_ARGUMENT || status == HEM_ERR_UNSUPPORTED || status == HEM_ERR_MEMORY) {
        char reason[1024];
        snprintf(reason, sizeof reason, "%s",
                 status == HEM_ERR_MEMORY ? "memory ran out" : hem_last_error());
        (void)hem_abort(world, reason);
    }
    const int error = status == HEM_ERR_MISMATCH ? MPI_ERR_TRUNCATE
                      : status == HEM_ERR_MEMORY ? MPI_ERR_NO_MEM
                                                 : MPI_ERR_OTHER;
    PMPI_Comm_call_errhandler(call->comm, error);
    return error;
}

static __attribute__((noinline)) verdict run_any(const collective *call, communicator *own,
                                                 hem_status *status)
{
    job work;
    collective copy;
    work.own = own;
    work.call = call;
    work.shifts = work.as_is = false;
    work.made = (hem_collective){sizeof work.made, call->kind, .root = call->root};
    work.call = is_reduce_scatter(call) ? complete_reduce_scatter(&work, &copy) : call;
    const verdict result = read_call(&work);
    *status = result == TAKEN ? perform(&work, *status) : HEM_OK;
    return result;
}

bool run_on_hem(const collective *call, int *error)
{
    communicator *own = NULL;
    hem_status status = HEM_OK;
    current_call = call->number;
    verdict result = skipped >> call->number & 1 ? SKIPPED : communicator_of(call->comm, &own);
    if (result == TAKEN && !own->team)
        status = hem_progress(world);
    else if (result == TAKEN && !run_usual(call, forms[call->kind].reduces, own, &status))
        result = run_any(call, own, &status);
    if (reports)
        atomic_fetch_add_explicit(&tallies[call->number][result], 1, memory_order_relaxed);
    *error = status == HEM_OK ? MPI_SUCCESS : fail(call, status);
    return result == TAKEN;
}

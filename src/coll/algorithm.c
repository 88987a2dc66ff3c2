#include "coll/algorithm.h"

static int member(const hem_coll *coll, int peer)
{
    if (!coll->members)
        return peer;
    return peer == coll->root ? coll->root_member : coll->members[peer];
}

void hem_coll_step(const hem_coll *coll, hem_step_kind kind, int peer, const hem_move *move)
{
    hem_schedule_add(coll->schedule, kind, member(coll, peer), move);
}

/* A move is long, and a span needs only these few of its fields. */
static inline hem_move *add_span(const hem_coll *coll, hem_step_kind kind, int peer, hem_ref to,
                                 hem_ref from, size_t bytes)
{
    hem_move *const move = hem_schedule_next(coll->schedule, kind, peer);
    if (!move)
        return NULL;
    move->bytes = move->run = bytes;
    move->dims = 0;
    move->reducer = NULL;
    move->to.buffer = to.buffer;
    move->to.offset = (ptrdiff_t)to.offset;
    move->from.buffer = from.buffer;
    move->from.offset = (ptrdiff_t)from.offset;
    return move;
}

void hem_coll_send(const hem_coll *coll, int peer, hem_ref from, size_t bytes)
{
    add_span(coll, HEM_STEP_SEND, member(coll, peer), (hem_ref){0}, from, bytes);
}

void hem_coll_receive(const hem_coll *coll, int peer, hem_ref to, size_t bytes)
{
    add_span(coll, HEM_STEP_RECEIVE, member(coll, peer), to, (hem_ref){0}, bytes);
}

static void set_operand(const hem_coll *coll, hem_move *move, hem_ref with, bool source_first)
{
    move->reducer = coll->reducer;
    move->source_first = source_first;
    move->with.buffer = with.buffer;
    move->with.offset = (ptrdiff_t)with.offset;
}

void hem_coll_receive_reduce(const hem_coll *coll, int peer, hem_ref to, hem_ref with, size_t bytes)
{
    hem_move *const move =
        add_span(coll, HEM_STEP_RECEIVE, member(coll, peer), to, (hem_ref){0}, bytes);
    if (move && bytes > 0)
        set_operand(coll, move, with, peer < coll->rank);
}

void hem_coll_reduce(const hem_coll *coll, hem_ref to, hem_ref left, hem_ref right, size_t bytes)
{
    hem_move *const move = bytes > 0 ? add_span(coll, HEM_STEP_LOCAL, -1, to, left, bytes) : NULL;
    if (move)
        set_operand(coll, move, right, true);
}

void hem_coll_divide(const hem_coll *coll)
{
    hem_coll last = *coll;
    last.reducer = coll->divider;
    hem_coll_next_round(&last);
    hem_coll_reduce(&last, last.recv, last.recv, last.recv, last.bytes);
}

void hem_coll_copy(const hem_coll *coll, hem_ref to, hem_ref from, size_t bytes)
{
    if (bytes > 0 && !hem_ref_same(to, from))
        add_span(coll, HEM_STEP_LOCAL, -1, to, from, bytes);
}

hem_ref hem_coll_scratch(hem_coll *coll, size_t bytes)
{
    const hem_ref ref = {HEM_SCRATCH_BUFFER, coll->scratch_taken};
    coll->scratch_taken += hem_round_up(bytes, HEM_SCRATCH_ALIGNMENT);
    coll->schedule->scratch_bytes = HEM_GREATER(coll->schedule->scratch_bytes, coll->scratch_taken);
    return ref;
}

void *hem_coll_list(const hem_coll *coll, size_t count, size_t each)
{
    void *const list = calloc(count, each);
    coll->schedule->steps.failed |= !list;
    return list;
}

bool hem_coll_goes_on(const hem_coll *coll, size_t steps_before, size_t piece, size_t done)
{
    hem_schedule *const schedule = coll->schedule;
    if (done >= coll->bytes || schedule->steps.failed)
        return false;
    const size_t each = schedule->steps.count - steps_before;
    return done > piece || hem_schedule_expect(schedule, each * ((coll->bytes - 1) / piece));
}

void hem_coll_in_slices(hem_coll coll, hem_coll_method *method)
{
    const size_t longest = HEM_SLICE_BYTES / coll.unit * coll.unit;
    const size_t before = coll.schedule->steps.count;
    size_t done = 0;
    do {
        hem_coll slice = coll;
        slice.bytes = HEM_LESSER(coll.bytes - done, longest);
        slice.send.offset += done;
        slice.recv.offset += done;
        method(slice);
        hem_coll_next_round(&coll);
        done += slice.bytes;
    } while (hem_coll_goes_on(&coll, before, longest, done));
}

void hem_coll_keep_own_block(hem_coll coll, hem_coll_method *allreduce)
{
    hem_coll whole = coll;
    whole.bytes = hem_coll_all_blocks(&coll);
    whole.recv = hem_coll_scratch(&whole, whole.bytes);
    allreduce(whole);
    hem_coll_next_round(&coll);
    const hem_span own = hem_coll_block(&coll, coll.recv_spans, coll.rank);
    hem_coll_copy(&coll, coll.recv, hem_ref_at(whole.recv, own.offset), own.bytes);
}

size_t hem_coll_all_blocks(const hem_coll *coll)
{
    if (!coll->recv_spans)
        return (size_t)coll->size * coll->bytes;
    size_t bytes = 0;
    for (int rank = 0; rank < coll->size; rank++)
        bytes += coll->recv_spans[rank].bytes;
    return bytes;
}

hem_span hem_coll_part(const hem_coll *coll, hem_span whole, size_t parts, size_t which)
{
    const size_t values = whole.bytes / coll->unit, each = values / parts, more = values % parts;
    return (hem_span){whole.offset + (which * each + HEM_LESSER(which, more)) * coll->unit,
                      (each + (which < more)) * coll->unit};
}

int hem_core_place(const hem_core *core, int rank)
{
    return rank < 2 * core->pairs ? rank / 2 : rank - core->pairs;
}

int hem_core_rank(const hem_core *core, int place)
{
    if (place >= core->pairs)
        return place + core->pairs;
    return place == core->root / 2 ? core->root : 2 * place + 1;
}

hem_core hem_coll_core(const hem_coll *coll)
{
    hem_core core = {.size = 1 << (31 - __builtin_clz((unsigned)coll->size)), .root = coll->root};
    core.pairs = coll->size - core.size;
    core.place = hem_core_place(&core, coll->rank);
    core.twin = core.place < core.pairs ? coll->rank ^ 1 : -1;
    core.acts = hem_core_rank(&core, core.place) == coll->rank;
    return core;
}

hem_ref hem_core_fold(const hem_coll *coll, const hem_core *core, hem_ref into)
{
    if (core->twin < 0)
        return coll->send;
    if (core->acts)
        hem_coll_receive_reduce(coll, core->twin, into, coll->send, coll->bytes);
    else
        hem_coll_send(coll, core->twin, coll->send, coll->bytes);
    hem_coll_next_round(coll);
    return into;
}

void hem_core_unfold(const hem_coll *coll, const hem_core *core)
{
    if (core->twin >= 0 && core->acts)
        hem_coll_send(coll, core->twin, coll->recv, coll->bytes);
    else if (core->twin >= 0)
        hem_coll_receive(coll, core->twin, coll->recv, coll->bytes);
}

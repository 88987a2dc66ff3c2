#include "coll/shape.h"

#include "base/room.h"
#include "gpu/gpu.h"
#include "team/setup.h"

/* What a buffer holds. */
typedef enum { NOTHING, ONE, ONE_AT_ROOT, ALL, ALL_AT_ROOT } contents;

typedef struct {
    hem_collective_kind base;
    contents send, recv;
    bool reduces;
} form;

static const form forms[] = {
    [HEM_BARRIER] = {HEM_BARRIER, NOTHING, NOTHING, false},
    [HEM_BCAST] = {HEM_BCAST, NOTHING, ONE, false},
    [HEM_REDUCE] = {HEM_REDUCE, ONE, ONE_AT_ROOT, true},
    [HEM_ALLREDUCE] = {HEM_ALLREDUCE, ONE, ONE, true},
    [HEM_REDUCE_SCATTER] = {HEM_REDUCE_SCATTER, ALL, ONE, true},
    [HEM_SCAN] = {HEM_SCAN, ONE, ONE, true},
    [HEM_EXSCAN] = {HEM_EXSCAN, ONE, ONE, true},
    [HEM_GATHER] = {HEM_GATHER, ONE, ALL_AT_ROOT, false},
    [HEM_SCATTER] = {HEM_SCATTER, ALL_AT_ROOT, ONE, false},
    [HEM_ALLGATHER] = {HEM_ALLGATHER, ONE, ALL, false},
    [HEM_ALLTOALL] = {HEM_ALLTOALL, ALL, ALL, false},
    [HEM_REDUCE_SCATTERV] = {HEM_REDUCE_SCATTER, ALL, ONE, true},
    [HEM_GATHERV] = {HEM_GATHER, ONE, ALL_AT_ROOT, false},
    [HEM_SCATTERV] = {HEM_SCATTER, ALL_AT_ROOT, ONE, false},
    [HEM_ALLGATHERV] = {HEM_ALLGATHER, ONE, ALL, false},
    [HEM_ALLTOALLV] = {HEM_ALLTOALL, ALL, ALL, false},
};

typedef struct {
    const size_t *counts, *offsets;
} lists;

static lists send_lists(const hem_collective *call)
{
    if (call->kind == HEM_ALLTOALLV && hem_is_in_place(call) && !call->send_counts)
        return (lists){call->recv_counts, call->recv_offsets};
    return (lists){call->send_counts, call->send_offsets};
}

static lists recv_lists(const hem_collective *call)
{
    return (lists){call->recv_counts,
                   call->kind == HEM_REDUCE_SCATTERV ? NULL : call->recv_offsets};
}

size_t hem_collective_bytes(const hem_team *team, const hem_collective *call)
{
    const form *const of = &forms[call->kind];
    const size_t *const counts =
        call->kind == HEM_ALLTOALLV && call->send_counts ? call->send_counts : call->recv_counts;
    hem_reducer reducer = {.size = call->type ? hem_type_size(call->type) : 1};
    if (of->recv == NOTHING ||
        (of->reduces && call->op >= HEM_MINLOC &&
         hem_operator_find(team->operators, call->type, call->op, &reducer) != HEM_OK))
        return 0;
    if (call->kind == HEM_ALLGATHERV)
        return counts ? counts[team->rank] * reducer.size : 0;
    if (of->send != ALL)
        return call->count * reducer.size;
    size_t count = 0;
    for (int rank = 0; rank < team->size; rank++)
        count += call->kind == of->base ? call->count : counts ? counts[rank] : 0;
    return count * reducer.size;
}

static inline hem_status scale(size_t count, size_t unit, const char *name, size_t *bytes)
{
    if (__builtin_mul_overflow(count, unit, bytes) || *bytes > HEM_MAX_BYTES)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "%s is %zu: a buffer is limited to 2^56 bytes", name,
                        count);
    return HEM_OK;
}

/* Also finds how far the blocks reach, and sets bits of *changed if they are not as before. */
__attribute__((always_inline)) static inline hem_status read_spans(hem_spans *spans, lists given,
                                                                   size_t unit, const char *name,
                                                                   size_t *reach, size_t *changed)
{
    HEM_TRY(hem_need(given.counts, name));
    hem_span *const at = spans->at;
    size_t end = 0;
    for (size_t rank = 0, count = spans->count, next = 0; rank < count; rank++) {
        const size_t offset = given.offsets ? given.offsets[rank] : next;
        hem_span span;
        HEM_TRY(scale(given.counts[rank], unit, "a block's size", &span.bytes));
        HEM_TRY(scale(offset, unit, "a block's offset", &span.offset));
        next = offset + given.counts[rank];
        if (span.bytes > 0)
            end = HEM_GREATER(end, span.offset + span.bytes);
        *changed |= (at[rank].bytes ^ span.bytes) | (at[rank].offset ^ span.offset);
        at[rank] = span;
    }
    *reach = end;
    return HEM_OK;
}

bool hem_shape_peers_match(const hem_shape *shape, const hem_collective *call)
{
    const size_t *const out = send_lists(call).counts, *const in = call->recv_counts;
    if (!out || !in)
        return false;
    for (size_t rank = 0; rank < shape->recv_spans.count; rank++)
        if (!(out[rank] | in[rank]) !=
            !(shape->send_spans.at[rank].bytes | shape->recv_spans.at[rank].bytes))
            return false;
    return true;
}

static hem_status check_own_block(const hem_shape *shape, const hem_spans *spans, int rank)
{
    if (spans->count == 0 || spans->at[rank].bytes == shape->own_bytes)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT,
                    "this rank sends itself a block of another size than it receives (%zu and %zu "
                    "bytes): make the two equal",
                    shape->own_bytes, spans->at[rank].bytes);
}

static hem_status read_lists(hem_shape *shape, int rank, const hem_collective *call)
{
    size_t out = 0, in = 0, changed = 0;
    if (shape->recv_spans.count > 0)
        HEM_TRY(read_spans(&shape->recv_spans, recv_lists(call), shape->unit,
                           "the list of sizes to receive", &in, &changed));
    if (shape->send_spans.count > 0)
        HEM_TRY(read_spans(&shape->send_spans, send_lists(call), shape->unit,
                           "the list of sizes to send", &out, &changed));
    if (shape->in_place && call->kind == HEM_ALLTOALLV &&
        memcmp(shape->recv_spans.at, shape->send_spans.at,
               shape->recv_spans.count * sizeof(hem_span)) != 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "send == recv means in place, but the lists for sending "
                                          "differ from those for receiving: give two buffers");
    shape->changed |= changed != 0;
    if (shape->count_unit == 0)
        shape->own_bytes = shape->recv_spans.at[rank].bytes;
    const form *const buffers = &forms[call->kind];
    if (shape->send_blocks > 0)
        shape->send_bytes = buffers->send < ALL ? shape->own_bytes : buffers->reduces ? in : out;
    if (shape->recv_blocks > 0)
        shape->recv_bytes = buffers->recv < ALL ? shape->own_bytes : in;
    HEM_TRY(check_own_block(shape, &shape->send_spans, rank));
    return check_own_block(shape, &shape->recv_spans, rank);
}

hem_status hem_shape_recount(hem_shape *shape, const hem_team *team, const hem_collective *call)
{
    size_t most;
    HEM_TRY(scale(call->count, shape->count_unit, "the size", &most));
    shape->changed = shape->given.count != call->count;
    shape->given.count = call->count;
    shape->own_bytes = most > 0 ? call->count * shape->unit : 0;
    shape->send_bytes = shape->send_blocks * shape->own_bytes;
    shape->recv_bytes = shape->recv_blocks * shape->own_bytes;
    if (call->kind < HEM_REDUCE_SCATTERV)
        shape->purpose.count = shape->purpose.type ? call->count : shape->own_bytes;
    else if (shape->send_spans.count > 0 || shape->recv_spans.count > 0)
        return read_lists(shape, team->rank, call);
    return HEM_OK;
}

static hem_status size_spans(hem_spans *spans, bool needed, const hem_team *team)
{
    spans->count = 0;
    spans->failed = false;
    if (needed && !HEM_RESERVE(*spans, (size_t)team->size))
        return HEM_NO_MEMORY("a collective's lists");
    while (needed && spans->count < (size_t)team->size)
        spans->at[spans->count++] = (hem_span){0};
    return HEM_OK;
}

static size_t blocks_in(contents holds, const hem_team *team, int root)
{
    const bool at_root = holds == ONE_AT_ROOT || holds == ALL_AT_ROOT;
    if (holds == NOTHING || (at_root && team->rank != root))
        return 0;
    return holds < ALL ? 1 : (size_t)team->size;
}

/* Which of the buffers, the count and the lists this rank uses. */
static hem_status read_form(hem_shape *shape, const hem_team *team, const hem_collective *call)
{
    const hem_collective_kind kind = call->kind;
    const form *const buffers = &forms[kind];
    const bool varied = kind >= HEM_REDUCE_SCATTERV, rooted = hem_call_has_root((hem_call)kind);
    const bool gets_nothing = kind == HEM_EXSCAN && team->rank == 0;
    shape->send_blocks = blocks_in(buffers->send, team, call->root);
    shape->recv_blocks = gets_nothing ? 0 : blocks_in(buffers->recv, team, call->root);
    const bool blocks = !varied && HEM_GREATER(buffers->send, buffers->recv) >= ALL;
    const bool counted = kind != HEM_BARRIER && (rooted || !varied);
    shape->count_unit = counted ? shape->unit * (blocks ? (size_t)team->size : 1) : 0;
    const bool listed = varied && (!rooted || team->rank == call->root || shape->in_place);
    HEM_TRY(size_spans(&shape->recv_spans, listed && kind != HEM_SCATTERV, team));
    return size_spans(&shape->send_spans, listed && (kind == HEM_SCATTERV || kind == HEM_ALLTOALLV),
                      team);
}

static hem_status read_values(hem_shape *shape, const hem_team *team, const hem_collective *call)
{
    shape->reducer = (hem_reducer){.size = 1};
    if (forms[call->kind].reduces) {
        HEM_TRY(hem_operator_find(team->operators, call->type, call->op, &shape->reducer));
    } else if (call->kind != HEM_BARRIER && call->type != 0) {
        HEM_TRY(hem_check_type(call->type));
        shape->reducer.size = hem_type_size(call->type);
    }
    shape->unit = shape->reducer.size;
    return HEM_OK;
}

static hem_reducer divider_of(const hem_shape *shape, const hem_team *team,
                              const hem_collective *call)
{
    const int terms = call->kind == HEM_SCAN     ? team->rank + 1
                      : call->kind == HEM_EXSCAN ? team->rank
                                                 : team->size;
    return forms[call->kind].reduces && call->op == HEM_AVERAGE && shape->recv_blocks > 0 &&
                   terms > 1
               ? hem_divider(call->type, terms)
               : (hem_reducer){0};
}

/* Ranks may count the same bytes in different types, unless hem reduces them by their type. */
static hem_purpose purpose_of(const hem_shape *shape, const hem_collective *call)
{
    hem_purpose purpose = {.call = (hem_call)call->kind, .count = HEM_BY_TRANSFER};
    if (hem_call_has_root(purpose.call))
        purpose.root = call->root;
    if (shape->reducer.function) {
        purpose.op = shape->reducer.ordered ? HEM_OWN_ORDERED_OP : HEM_OWN_OP;
    } else if (shape->reducer.apply) {
        purpose.op = call->op;
        purpose.type = call->type;
    }
    return purpose;
}

hem_status hem_shape_read(hem_shape *shape, const hem_team *team, const hem_collective *call)
{
    if (call->kind < HEM_BARRIER || (size_t)call->kind >= HEM_LENGTH(forms))
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "kind is %d: give a hem_collective_kind, such as HEM_ALLREDUCE",
                        (int)call->kind);
    HEM_TRY(hem_check_memory(call->memory));
    HEM_TRY(hem_call_has_root((hem_call)call->kind) ? hem_need_rank(team, call->root, "root")
                                                    : HEM_OK);
    shape->given = *call;
    shape->in_place = hem_is_in_place(call);
    HEM_TRY(read_values(shape, team, call));
    HEM_TRY(read_form(shape, team, call));
    shape->divider = divider_of(shape, team, call);
    shape->purpose = purpose_of(shape, call);
    return hem_shape_recount(shape, team, call);
}

/* Listed blocks may lie far apart with nothing between them, so only the longest counts. */
static size_t least_mapped(const hem_shape *shape)
{
    if (shape->given.kind < HEM_REDUCE_SCATTERV)
        return HEM_GREATER(shape->send_bytes, shape->recv_bytes);
    size_t longest = shape->own_bytes;
    HEM_EACH (span, shape->send_spans)
        longest = HEM_GREATER(longest, span->bytes);
    HEM_EACH (span, shape->recv_spans)
        longest = HEM_GREATER(longest, span->bytes);
    return longest;
}

hem_status hem_shape_check_size(const hem_shape *shape)
{
    const size_t bytes = least_mapped(shape);
    if (hem_could_hold(bytes))
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_MEMORY,
                    "a buffer of %zu bytes is more than this process's memory can hold: check the "
                    "count, or raise ulimit -v",
                    bytes);
}

hem_status hem_shape_check_buffers(const hem_shape *shape, const void *send, const void *recv)
{
    if ((shape->send_bytes | shape->recv_bytes) < HEM_SMALL_BYTES && !shape->in_place &&
        hem_shape_fits(shape, send, recv))
        return HEM_OK;
    HEM_TRY(hem_shape_check_size(shape));
    if (shape->in_place)
        return HEM_OK;
    HEM_TRY(shape->send_bytes > 0 ? hem_need(send, "send") : HEM_OK);
    HEM_TRY(shape->recv_bytes > 0 ? hem_need(recv, shape->given.kind == HEM_BCAST ? "data" : "recv")
                                  : HEM_OK);
    return hem_need_apart(send, shape->send_bytes, recv, shape->recv_bytes);
}

hem_status hem_shape_check_for_gpu(const hem_shape *shape)
{
    if (!shape->reducer.function)
        return HEM_OK;
    return HEM_FAIL(
        HEM_ERR_UNSUPPORTED,
        "the caller's operator runs on the host: give it host memory, or use a built-in one");
}

void hem_shape_release(hem_shape *shape)
{
    free(shape->send_spans.at);
    free(shape->recv_spans.at);
}

static const char *spell_kind(int64_t kind)
{
    return hem_call_name((hem_call)kind);
}

typedef struct {
    int to, from;
    size_t bytes;
} block;

static hem_status check_block(const hem_team *team, int from, size_t sent, size_t expected)
{
    if (sent == expected)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_MISMATCH,
                    "rank %d sends %zu bytes to rank %d, which expects %zu: make the two equal",
                    hem_world_rank(team, from), sent, team->net->options.rank, expected);
}

/* A rank that takes a pair to be empty never meets the other, so each tells what it sends. */
static hem_status compare_pairs(hem_team *team, hem_call call, const hem_shape *shape)
{
    size_t *const sent = calloc((size_t)team->size, sizeof *sent);
    HEM_VEC(block) blocks = {.failed = !sent};
    for (int rank = 0; rank < team->size; rank++)
        if (shape->send_spans.at[rank].bytes > 0)
            HEM_PUSH(blocks, (block){rank, team->rank, shape->send_spans.at[rank].bytes});
    hem_status status = HEM_ROUTE(team, call, blocks);
    for (size_t i = 0; sent && i < blocks.count; i++)
        sent[blocks.at[i].from] = blocks.at[i].bytes;
    for (int rank = 0; sent && status == HEM_OK && rank < team->size; rank++)
        status = check_block(team, rank, sent[rank], shape->recv_spans.at[rank].bytes);
    free(blocks.at);
    free(sent);
    return hem_team_agree(team, call, status);
}

hem_status hem_shape_compare(hem_team *team, hem_call call, hem_status mine, const hem_shape *shape)
{
    const hem_purpose *const purpose = &shape->purpose;
    hem_facts facts = {0};
    HEM_PUSH(facts, (hem_fact){.name = "kind", .value = purpose->call, .spell = spell_kind});
    HEM_PUSH(facts, (hem_fact){.name = "op", .value = purpose->op, .spell = hem_op_name});
    HEM_PUSH(facts, (hem_fact){.name = "type", .value = purpose->type, .spell = hem_type_name});
    hem_facts_add(&facts, "root", 0, purpose->root);
    hem_facts_add(&facts, purpose->type ? "count" : "the size in bytes", 0,
                  (int64_t)purpose->count);
    hem_facts_add(&facts, "the size of a value", 0, purpose->op ? (int64_t)shape->unit : 1);
    if (shape->given.kind == HEM_ALLGATHERV || shape->given.kind == HEM_REDUCE_SCATTERV)
        for (size_t rank = 0; rank < shape->recv_spans.count; rank++)
            hem_facts_add(&facts, "the size in bytes of block %d", (int)rank,
                          (int64_t)shape->recv_spans.at[rank].bytes);
    HEM_TRY(hem_team_compare(team, call, mine, &facts));
    return shape->given.kind == HEM_ALLTOALLV ? compare_pairs(team, call, shape) : HEM_OK;
}

hem_coll hem_shape_coll(const hem_shape *shape, const hem_team *team, const hem_nodes *nodes,
                        hem_schedule *schedule)
{
    const form *const buffers = &forms[shape->given.kind];
    hem_coll coll = {.schedule = schedule,
                     .kind = buffers->base,
                     .rank = team->rank,
                     .size = team->size,
                     .root = shape->purpose.root,
                     .unit = shape->reducer.apply ? shape->unit : 1,
                     .reducer = shape->reducer.apply ? &shape->reducer : NULL,
                     .divider = shape->divider.apply ? &shape->divider : NULL,
                     .send = {shape->in_place ? HEM_RECV_BUFFER : HEM_SEND_BUFFER},
                     .recv = {HEM_RECV_BUFFER},
                     .varied = shape->given.kind != buffers->base,
                     .send_spans = shape->send_spans.count > 0 ? shape->send_spans.at : NULL,
                     .recv_spans = shape->recv_spans.count > 0 ? shape->recv_spans.at : NULL,
                     .forced = team->net->options.algorithm,
                     .nodes = hem_nodes_matter(nodes, team->size) ? nodes : NULL,
                     .one_node = nodes->lowest.count == 1 ? nodes : NULL};
    hem_shape_recount_coll(shape, &coll);
    return coll;
}

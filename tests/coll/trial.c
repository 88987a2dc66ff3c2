#include "trial.h"

#include <stdlib.h>

#include "support/buffer.h"
#include "support/device.h"

enum { MARGIN = 64, SEND_BLANK = -3, RECV_BLANK = -4 };

const operation word_sum = {HEM_SUM, sizeof(uint32_t), true};

static void add_words(uint32_t *out, const uint32_t *left, const uint32_t *right, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = left[i] + right[i];
}

/* The product of triangular matrices. The last word depends on the first, so a value that is cut in
   two shows, as do swapped operands. */
static void combine(void *out, const void *left, const void *right, size_t count, void *arg)
{
    const operation *const own = arg;
    const size_t words = own->bytes / sizeof(uint32_t), alignment = own->bytes % 16 ? 4 : 16;
    if (((uintptr_t)out | (uintptr_t)left | (uintptr_t)right) % alignment != 0)
        ck_abort_msg("values of %zu bytes lie at %p, %p and %p", own->bytes, out, left, right);
    uint32_t *const to = out;
    const uint32_t *const a = left, *const b = right;
    for (size_t at = 0; at < count * words; at += words) {
        const uint32_t corner = a[at] * b[at + !own->commutes];
        add_words(to + at, a + at, b + at, words);
        to[at + words - 1] += corner;
    }
}

void operation_create(hem_team *team, operation *own)
{
    ASSERT_OK(hem_op_create(team, combine, own, own->bytes, own->commutes, &own->op));
}

static bool is_one_of(hem_collective_kind kind, unsigned set)
{
    return set >> kind & 1;
}

bool kind_reduces(hem_collective_kind kind)
{
    return is_one_of(kind, KIND(REDUCE) | KIND(ALLREDUCE) | BOTH(REDUCE_SCATTER) | KIND(SCAN) |
                               KIND(EXSCAN));
}

static bool sends_blocks(hem_collective_kind kind)
{
    return is_one_of(kind, BOTH(REDUCE_SCATTER) | BOTH(SCATTER) | BOTH(ALLTOALL));
}

static bool gets_blocks(hem_collective_kind kind)
{
    return is_one_of(kind, BOTH(GATHER) | BOTH(ALLGATHER) | BOTH(ALLTOALL));
}

static bool sends(const recipe *r, int rank)
{
    return !is_one_of(r->kind, KIND(BCAST) | BOTH(SCATTER)) || rank == r->root;
}

static bool gets(const recipe *r, int rank)
{
    return !is_one_of(r->kind, KIND(REDUCE) | BOTH(GATHER)) || rank == r->root;
}

static bool reaches(const recipe *r, int from, int to)
{
    if (r->kind == HEM_SCAN || r->kind == HEM_EXSCAN)
        return from < to + (r->kind == HEM_SCAN);
    return r->kind != HEM_BARRIER && sends(r, from) && gets(r, to);
}

static size_t unit_of(const recipe *r)
{
    return r->operation ? r->operation->bytes : 1;
}

static int block_number(const recipe *r, int from, int to)
{
    return (gets_blocks(r->kind) ? from * 4099 : 0) + (sends_blocks(r->kind) ? to : 0);
}

static size_t block_count(const recipe *r, int from, int to)
{
    if (r->kind < HEM_REDUCE_SCATTERV)
        return r->count;
    const bool mirrored = r->kind == HEM_ALLTOALLV && r->in_place != NO_RANKS && from > to;
    const int number = mirrored ? block_number(r, to, from) : block_number(r, from, to);
    uint64_t state = ((uint64_t)r->seed << 32) + (uint64_t)number * 0x9e3779b97f4a7c15U;
    return draw(&state, 4) == 0 ? 0 : r->count - (size_t)draw(&state, (int)(r->count / 2 + 1));
}

static void fill_block(const recipe *r, void *data, int from, int to, int contents)
{
    const unsigned seed = (unsigned)contents * 1000003U + (unsigned)from * 4099U +
                          (sends_blocks(r->kind) ? (unsigned)to : 0);
    pattern_fill(data, block_count(r, from, to) * unit_of(r), (int)(seed & INT32_MAX));
}

static void reduce_serially(const recipe *r, void *result, int to, int size, int contents)
{
    const size_t count = block_count(r, 0, to);
    void *const next = malloc(count * unit_of(r) + 1);
    fill_block(r, result, 0, to, contents);
    for (int from = 1; from < size && reaches(r, from, to); from++) {
        fill_block(r, next, from, to, contents);
        if (r->operation == &word_sum)
            add_words(result, result, next, count);
        else if (r->operation)
            combine(result, result, next, count, (void *)r->operation);
    }
    free(next);
}

static block_layout layout_of(const recipe *r)
{
    return r->kind > HEM_REDUCE_SCATTERV ? r->layout : PACKED;
}

/* Returns how many values the blocks span. */
static size_t lay_out(const recipe *r, int size, const size_t *counts, size_t *offsets)
{
    size_t end = 0;
    for (int i = 0; i < size; i++) {
        const int rank = layout_of(r) == PERMUTED ? (r->seed + size - i) % size : i;
        offsets[rank] = end + (layout_of(r) == GAPPED ? (size_t)(r->seed + i) % 3 : 0);
        end = offsets[rank] + counts[rank];
    }
    return end;
}

static bool is_among(which_ranks which, int rank, int seed)
{
    return which == ALL_RANKS || (which == SOME_RANKS && seed >> rank % 16 & 1);
}

static image image_new(size_t bytes, bool on_device, int blank)
{
    const size_t all = bytes + 2 * (size_t)MARGIN;
    char *const data = on_device ? device_new(all) : malloc(all), *const expected = malloc(all);
    if (!data || !expected)
        abort();
    pattern_fill(expected, all, blank);
    return (image){data + MARGIN, expected + MARGIN, bytes, on_device ? NULL : data};
}

static void image_load(const image *buffer)
{
    if (buffer->data)
        memcpy(device_view(buffer->data - MARGIN), buffer->expected - MARGIN,
               buffer->bytes + 2 * (size_t)MARGIN);
}

typedef struct {
    size_t *counts, *offsets;
    size_t span;
} side;

static side side_new(const trial *t, bool sending)
{
    const int rank = hem_rank(t->team), size = hem_size(t->team);
    size_t *const counts = t->lists + (sending ? 0 : 2 * (size_t)size);
    for (int peer = 0; peer < size; peer++)
        counts[peer] = block_count(&t->recipe, sending ? rank : peer, sending ? peer : rank);
    const size_t span = lay_out(&t->recipe, size, counts, counts + size);
    const bool blocks = sending ? sends_blocks(t->recipe.kind) : gets_blocks(t->recipe.kind);
    return (side){counts, counts + size, blocks ? span : counts[rank]};
}

static void write_input(const trial *t, const side *out, const side *in, int contents)
{
    const recipe *const r = &t->recipe;
    const int rank = hem_rank(t->team);
    char *const data = t->send.data ? t->send.expected : t->recv.expected;
    if (sends_blocks(r->kind)) {
        for (int to = 0; to < hem_size(t->team); to++)
            fill_block(r, data + out->offsets[to] * unit_of(r), rank, to, contents);
        return;
    }
    const size_t offset = !t->send.data && gets_blocks(r->kind) ? in->offsets[rank] : 0;
    fill_block(r, data + offset * unit_of(r), rank, rank, contents);
}

static void write_result(const trial *t, const side *out, const side *in, int contents)
{
    const recipe *const r = &t->recipe;
    const int rank = hem_rank(t->team), size = hem_size(t->team);
    if (gets_blocks(r->kind)) {
        for (int from = 0; from < size; from++)
            fill_block(r, t->recv.expected + in->offsets[from] * unit_of(r), from, rank, contents);
        return;
    }
    const size_t offset = !t->send.data && sends_blocks(r->kind) ? out->offsets[rank] : 0;
    char *const result = t->recv.expected + offset * unit_of(r);
    if (!kind_reduces(r->kind) && reaches(r, r->root, rank))
        fill_block(r, result, r->root, rank, contents);
    else if (reaches(r, 0, rank))
        reduce_serially(r, result, rank, size, contents);
}

/* Whatever the header says that this rank need not give is NULL. */
static void describe_call(trial *t, const side *out, const side *in)
{
    const recipe *const r = &t->recipe;
    const int rank = hem_rank(t->team);
    const bool in_place = !t->send.data, placed = layout_of(r) != PACKED;
    hem_collective *const call = &t->call;
    call->send = in_place ? t->recv.data : sends(r, rank) ? t->send.data : NULL;
    call->recv = in_place || gets(r, rank) ? t->recv.data : NULL;
    call->count = block_count(r, rank, rank);
    if (r->kind == HEM_REDUCE_SCATTERV) {
        call->recv_counts = out->counts;
        return;
    }
    if (call->send && sends_blocks(r->kind) &&
        !(in_place && r->kind == HEM_ALLTOALLV && r->seed % 2)) {
        call->send_counts = out->counts;
        call->send_offsets = placed ? out->offsets : NULL;
    }
    if (call->recv && gets_blocks(r->kind)) {
        call->recv_counts = in->counts;
        call->recv_offsets = placed ? in->offsets : NULL;
    }
}

trial trial_new(hem_team *team, recipe made_from, int contents)
{
    const recipe *const r = &made_from;
    const int rank = hem_rank(team);
    const bool in_place = r->kind == HEM_BCAST || is_among(r->in_place, rank, r->seed);
    const bool on_device = is_among(r->on_device, rank, r->seed >> 8);
    trial t = {.recipe = made_from,
               .team = team,
               .lists = calloc(4 * (size_t)hem_size(team), sizeof(size_t)),
               .call = {.struct_size = sizeof t.call,
                        .kind = r->kind,
                        .type = r->operation == &word_sum ? HEM_U32 : 0,
                        .op = r->operation ? r->operation->op : 0,
                        .root = r->root,
                        .memory = on_device ? HEM_CUDA : HEM_MEMORY_AUTO}};
    const side out = side_new(&t, true), in = side_new(&t, false);
    if (!in_place)
        t.send = image_new(out.span * unit_of(r), on_device, SEND_BLANK);
    t.recv = image_new((in_place && out.span > in.span ? out.span : in.span) * unit_of(r),
                       on_device, RECV_BLANK);
    if (sends(r, rank))
        write_input(&t, &out, &in, contents);
    image_load(&t.send);
    image_load(&t.recv);
    if (gets(r, rank))
        write_result(&t, &out, &in, contents);
    describe_call(&t, &out, &in);
    return t;
}

static void image_check(const trial *t, const image *buffer, const char *name)
{
    if (!buffer->data)
        return;
    const recipe *const r = &t->recipe;
    const char *const data = device_view(buffer->data);
    if (memcmp(data - MARGIN, buffer->expected - MARGIN, buffer->bytes + 2 * (size_t)MARGIN) != 0) {
        ptrdiff_t at = -MARGIN;
        while (data[at] == buffer->expected[at])
            at++;
        hem_algorithm used = HEM_ALGORITHM_AUTO;
        (void)hem_collective_algorithm(t->team, &t->call, &used);
        ck_abort_msg(
            "byte %td of %zu in %s is wrong on rank %d of %d: kind %d by %s, %zu values of "
            "%zu bytes, root %d, seed %d, in place %d, on device %d, layout %d",
            at, buffer->bytes, name, hem_rank(t->team), hem_size(t->team), r->kind,
            hem_algorithm_name(used), r->count, unit_of(r), r->root, r->seed, r->in_place,
            r->on_device, r->layout);
    }
}

static void image_free(const image *buffer)
{
    free(buffer->on_heap);
    if (buffer->expected)
        free(buffer->expected - MARGIN);
}

void trial_discard(trial *unused)
{
    image_free(&unused->send);
    image_free(&unused->recv);
    free(unused->lists);
}

void trial_end(trial *done)
{
    image_check(done, &done->send, "send");
    image_check(done, &done->recv, "recv");
    trial_discard(done);
}

hem_status trial_call_by_name(const trial *ready)
{
    hem_team *const team = ready->team;
    const hem_collective c = ready->call;
    switch (c.kind) {
    case HEM_BARRIER:
        return hem_barrier(team);
    case HEM_BCAST:
        return hem_bcast(team, c.recv, c.count, c.root);
    case HEM_REDUCE:
        return hem_reduce(team, c.send, c.recv, c.count, c.type, c.op, c.root);
    case HEM_ALLREDUCE:
        return hem_allreduce(team, c.send, c.recv, c.count, c.type, c.op);
    case HEM_REDUCE_SCATTER:
        return hem_reduce_scatter(team, c.send, c.recv, c.count, c.type, c.op);
    case HEM_SCAN:
        return hem_scan(team, c.send, c.recv, c.count, c.type, c.op);
    case HEM_EXSCAN:
        return hem_exscan(team, c.send, c.recv, c.count, c.type, c.op);
    case HEM_GATHER:
        return hem_gather(team, c.send, c.recv, c.count, c.root);
    case HEM_SCATTER:
        return hem_scatter(team, c.send, c.recv, c.count, c.root);
    case HEM_ALLGATHER:
        return hem_allgather(team, c.send, c.recv, c.count);
    case HEM_ALLTOALL:
        return hem_alltoall(team, c.send, c.recv, c.count);
    case HEM_REDUCE_SCATTERV:
        return hem_reduce_scatterv(team, c.send, c.recv, c.recv_counts, c.type, c.op);
    case HEM_GATHERV:
        return hem_gatherv(team, c.send, c.count, c.recv, c.recv_counts, c.recv_offsets, c.root);
    case HEM_SCATTERV:
        return hem_scatterv(team, c.send, c.send_counts, c.send_offsets, c.recv, c.count, c.root);
    case HEM_ALLGATHERV:
        return hem_allgatherv(team, c.send, c.recv, c.recv_counts, c.recv_offsets);
    default:
        return hem_alltoallv(team, c.send, c.send_counts, c.send_offsets, c.recv, c.recv_counts,
                             c.recv_offsets);
    }
}

static void run_as_plan(trial *first, int contents)
{
    hem_plan *plan = NULL;
    ASSERT_OK(hem_collective_plan(first->team, &first->call, &plan));
    ASSERT_OK(hem_plan_run(plan));
    trial second = trial_new(first->team, first->recipe, contents);
    trial_end(first);
    ASSERT_OK(hem_plan_bind(plan, 0, (void *)second.call.send));
    ASSERT_OK(hem_plan_bind(plan, 1, second.call.recv));
    ASSERT_OK(hem_plan_start(plan));
    ASSERT_OK(hem_plan_wait(plan));
    ASSERT_OK(hem_plan_free(plan));
    trial_end(&second);
}

void trial_perform(hem_team *team, const hem_collective *call, calling manner)
{
    hem_request *request = NULL;
    hem_plan *plan = NULL;
    ASSERT_OK(manner == BY_PLAN    ? hem_collective_plan(team, call, &plan)
              : manner == BY_START ? hem_collective_start(team, call, &request)
                                   : hem_collective_run(team, call));
    ASSERT_OK(plan ? hem_plan_run(plan) : hem_wait(&request, NULL));
    ASSERT_OK(hem_plan_free(plan));
}

hem_algorithm trial_run(hem_team *team, recipe made_from, calling manner)
{
    trial t = trial_new(team, made_from, made_from.seed);
    hem_algorithm used = HEM_ALGORITHM_AUTO;
    ASSERT_OK(hem_collective_algorithm(team, &t.call, &used));
    /* The named calls have neither a kind of memory nor, unless they reduce, a type. */
    const bool has_name =
        t.call.memory != HEM_CUDA && (kind_reduces(made_from.kind) || !made_from.operation);
    if (manner == BY_PLAN) {
        run_as_plan(&t, made_from.seed + 1);
    } else {
        if (manner == BY_NAME && has_name)
            ASSERT_OK(trial_call_by_name(&t));
        else
            trial_perform(team, &t.call, manner);
        trial_end(&t);
    }
    device_free_all();
    return used;
}

recipe recipe_draw(uint64_t *state, const hem_team *team, hem_collective_kind kind, size_t bytes,
                   const operation *own)
{
    recipe r = {.kind = kind};
    if (kind_reduces(kind))
        r.operation = own ? own : &word_sum;
    else if (draw(state, 4) == 0)
        r.operation = &word_sum;
    r.count = (bytes + unit_of(&r) - 1) / unit_of(&r);
    r.root = draw(state, hem_size(team));
    r.seed = draw(state, 1 << 24);
    r.in_place = (which_ranks)draw(state, 3);
    r.layout = (block_layout)draw(state, 3);
    return r;
}

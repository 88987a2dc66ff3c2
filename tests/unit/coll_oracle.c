#include "coll_trial.h"

enum { UNTOUCHED = 0xa5 };

uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t bits = (a + 1) * 0x9e3779b97f4a7c15 + b;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Upper triangular 2 x 2 matrices modulo 256. */
static void multiply(void *out, const void *left, const void *right, size_t bytes,
                     const hem_reducer *self)
{
    const uint8_t *a = left, *b = right;
    for (size_t i = 0; i < bytes; i += self->size, a += VALUE_BYTES, b += VALUE_BYTES) {
        const uint8_t product[] = {(uint8_t)(a[0] * b[0]), (uint8_t)(a[0] * b[1] + a[1] * b[2]),
                                   (uint8_t)(a[2] * b[2])};
        memcpy((char *)out + i, product, sizeof product);
    }
}

static void add(void *out, const void *left, const void *right, size_t bytes,
                const hem_reducer *self)
{
    (void)self;
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)out)[i] = (uint8_t)(((const uint8_t *)left)[i] + ((const uint8_t *)right)[i]);
}

static void scramble(void *out, const void *left, const void *right, size_t bytes,
                     const hem_reducer *self)
{
    (void)self;
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)out)[i] = (uint8_t)mix(((const uint8_t *)left)[i], ((const uint8_t *)right)[i]);
}

hem_reducer oracle_reducer(trial_op op)
{
    return (hem_reducer){.apply = op == MATRIX_PRODUCT ? multiply
                                  : op == BYTE_SUM     ? add
                                                       : scramble,
                         .size = VALUE_BYTES,
                         .ordered = op == MATRIX_PRODUCT};
}

hem_collective_kind base_kind(hem_collective_kind kind)
{
    static const hem_collective_kind bases[] = {HEM_REDUCE_SCATTER, HEM_GATHER, HEM_SCATTER,
                                                HEM_ALLGATHER, HEM_ALLTOALL};
    return kind < HEM_REDUCE_SCATTERV ? kind : bases[kind - HEM_REDUCE_SCATTERV];
}

size_t trial_unit(const trial *test)
{
    const hem_collective_kind kind = base_kind(test->kind);
    return kind >= HEM_REDUCE && kind <= HEM_EXSCAN ? VALUE_BYTES : 1;
}

static bool sends_blocks(const trial *test)
{
    const hem_collective_kind kind = base_kind(test->kind);
    return kind == HEM_REDUCE_SCATTER || kind == HEM_SCATTER || kind == HEM_ALLTOALL;
}

static bool receives_blocks(const trial *test)
{
    const hem_collective_kind kind = base_kind(test->kind);
    return kind == HEM_GATHER || kind == HEM_ALLGATHER || kind == HEM_ALLTOALL;
}

static bool gives(const trial *test, int rank)
{
    const hem_collective_kind kind = base_kind(test->kind);
    return kind == HEM_BCAST || kind == HEM_SCATTER ? rank == test->root : kind != HEM_BARRIER;
}

static bool gets(const trial *test, int rank)
{
    const hem_collective_kind kind = base_kind(test->kind);
    if (kind == HEM_REDUCE || kind == HEM_GATHER)
        return rank == test->root;
    return kind == HEM_EXSCAN ? rank > 0 : kind != HEM_BARRIER;
}

/* A third of a V form's blocks are empty. */
static size_t count_between(const trial *test, int from, int to)
{
    if (test->kind < HEM_REDUCE_SCATTERV)
        return test->count;
    const uint64_t a = receives_blocks(test) ? (uint64_t)from : 0,
                   b = sends_blocks(test) ? (uint64_t)to : 0;
    const uint64_t bits =
        mix(test->seed, test->placing == APART ? a << 32 | b : (a + b) << 32 | (a ^ b));
    return bits % 3 == 0 || test->count == 0 ? 0 : 1 + bits / 3 % test->count;
}

/* Fills a list of counts and, after it, one of offsets. Returns how many bytes they reach. */
static size_t lay_out(const trial *test, int rank, bool sending, size_t *counts)
{
    const int size = test->machine->size;
    const bool permuted = test->permuted && test->kind > HEM_REDUCE_SCATTERV;
    size_t next = 0, end = 0;
    for (int i = 0; i < size; i++) {
        const int peer = !permuted ? i : (rank + (rank % 2 ? size - i : i)) % size;
        counts[peer] = sending ? count_between(test, rank, peer) : count_between(test, peer, rank);
        counts[size + peer] = next += permuted && i % 4 == 3;
        next += counts[peer];
        end = counts[peer] > 0 ? next : end;
    }
    return end * trial_unit(test);
}

static void give_lists(const trial *test, int rank, arguments *given)
{
    const size_t size = (size_t)test->machine->size;
    hem_collective *const call = &given->call;
    size_t *const out = given->lists, *const in = out + 2 * size;
    if (sends_blocks(test) && (gives(test, rank) || given->in_place)) {
        given->send_bytes = lay_out(test, rank, true, out);
        *(test->kind == HEM_REDUCE_SCATTERV ? &call->recv_counts : &call->send_counts) = out;
        call->send_offsets = test->permuted ? out + size : NULL;
    }
    if (receives_blocks(test) && (gets(test, rank) || given->in_place)) {
        given->recv_bytes = lay_out(test, rank, false, in);
        call->recv_counts = in;
        call->recv_offsets = test->permuted ? in + size : NULL;
    }
}

arguments oracle_arguments(const trial *test, int rank)
{
    const size_t own = count_between(test, rank, rank), bytes = own * trial_unit(test);
    const bool wish =
        test->placing == MIXED ? mix(~test->seed, (uint64_t)rank) % 2 : test->placing == IN_PLACE;
    arguments given = {.call = {.kind = test->kind, .count = own, .root = test->root},
                       .in_place = wish && test->kind > HEM_BCAST,
                       .send_bytes = gives(test, rank) && test->kind != HEM_BCAST ? bytes : 0,
                       .recv_bytes = gets(test, rank) ? bytes : 0};
    if (sends_blocks(test) || receives_blocks(test)) {
        given.lists = replay_allocate(4 * (size_t)test->machine->size * sizeof(size_t));
        give_lists(test, rank, &given);
    }
    if (given.in_place) {
        given.recv_bytes = HEM_GREATER(given.send_bytes, given.recv_bytes);
        given.send_bytes = 0;
    }
    return given;
}

/* Where a buffer holds what goes to a peer, or comes from it. */
static size_t position(const trial *test, int rank, const arguments *given, bool sending, int peer)
{
    const bool own_list = sending ? sends_blocks(test) : receives_blocks(test);
    if (!given->lists || !(own_list || given->in_place))
        return 0;
    const size_t *const offsets =
        given->lists + (sending == own_list ? 1 : 3) * (size_t)test->machine->size;
    return offsets[own_list ? peer : rank] * trial_unit(test);
}

/* Returns the bytes of the block that one rank has for another. Matrices are invertible, so that no
   factor hides another. */
static size_t write_block(const trial *test, int from, int to, char *buffer, size_t offset)
{
    const size_t bytes = count_between(test, from, to) * trial_unit(test);
    const uint64_t key = mix(test->seed + (uint64_t)from, sends_blocks(test) ? (uint64_t)to : 0);
    for (size_t i = 0; i < bytes; i += sizeof key) {
        const uint64_t bits = mix(key, i) | (trial_unit(test) > 1 ? 0x0101010101010101 : 0);
        memcpy(buffer + offset + i, &bits, HEM_LESSER(sizeof bits, bytes - i));
    }
    return bytes;
}

void oracle_fill(const trial *test, int rank, const arguments *given, char *send, char *recv)
{
    char *const input = given->in_place || test->kind == HEM_BCAST ? recv : send;
    memset(recv, UNTOUCHED, given->recv_bytes);
    for (int to = 0;
         input && gives(test, rank) && to < (sends_blocks(test) ? test->machine->size : 1); to++)
        write_block(test, rank, to, input, position(test, rank, given, true, to));
}

/* The reduction of the blocks of ranks 0 to next - 1. */
typedef struct {
    char *total, *term;
    int next;
    size_t bytes;
} fold;

static void fold_up_to(const trial *test, fold *sum, int end, int to)
{
    const hem_reducer reducer = oracle_reducer(test->op);
    for (; sum->next < end; sum->next++) {
        sum->bytes = write_block(test, sum->next, to, sum->next == 0 ? sum->total : sum->term, 0);
        if (sum->next > 0)
            reducer.apply(sum->total, sum->total, sum->term, sum->bytes, &reducer);
    }
}

static void write_result(const trial *test, int rank, const arguments *given, fold *sum, char *recv)
{
    const int size = test->machine->size;
    if (receives_blocks(test)) {
        for (int from = 0; from < size; from++)
            write_block(test, from, rank, recv, position(test, rank, given, false, from));
    } else if (trial_unit(test) == 1) {
        write_block(test, test->root, rank, recv, position(test, rank, given, false, rank));
    } else {
        sum->next = sends_blocks(test) ? 0 : sum->next;
        fold_up_to(test, sum,
                   test->kind == HEM_SCAN     ? rank + 1
                   : test->kind == HEM_EXSCAN ? rank
                                              : size,
                   rank);
        memcpy(recv + position(test, rank, given, false, rank), sum->total, sum->bytes);
    }
}

const char *oracle_judge(const trial *test, const replay_rank *ranks)
{
    const size_t longest = test->count * trial_unit(test);
    fold sum = {.total = replay_allocate(longest), .term = replay_allocate(longest)};
    const char *problem = NULL;
    for (int rank = 0; !problem && rank < test->machine->size; rank++) {
        const arguments given = oracle_arguments(test, rank);
        char *const expected = replay_allocate(given.recv_bytes);
        oracle_fill(test, rank, &given, NULL, expected);
        if (test->op == SCRAMBLE)
            memcpy(expected, ranks[0].buffers[HEM_RECV_BUFFER], given.recv_bytes);
        else if (gets(test, rank))
            write_result(test, rank, &given, &sum, expected);
        if (memcmp(expected, ranks[rank].buffers[HEM_RECV_BUFFER], given.recv_bytes) != 0)
            problem = test->op == SCRAMBLE ? "ranks get different bits" : "a wrong result";
        if (ranks[rank].heard && memchr(ranks[rank].heard, false, (size_t)test->machine->size))
            problem = "a rank can leave a barrier before another has entered it";
        free(expected);
        free(given.lists);
    }
    free(sum.total);
    free(sum.term);
    return problem;
}

/* The costs that the header comments in src/coll state, written out again. */
#include "coll_trial.h"

typedef struct {
    size_t rounds, bytes, scratch;
} cost;

/* In the comments' letters. In a V form n is the longest block. */
typedef struct {
    hem_collective_kind kind;
    size_t p, L, n, unit;
    size_t slice, slices;
    bool folds;
} terms;

static size_t divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

static terms terms_of(hem_collective_kind kind, size_t p, size_t n, size_t unit)
{
    const size_t slice = HEM_LESSER(n, ((size_t)8 << 20) / unit * unit);
    terms t = {kind, p, 0, n, unit, slice, n > 0 ? divide_up(n, slice) : 1, (p & (p - 1)) != 0};
    while ((size_t)1 << t.L < p)
        t.L++;
    return t;
}

static cost binomial(terms t)
{
    if (t.kind == HEM_BCAST)
        return (cost){t.L, t.L * t.n, 0};
    if (t.kind == HEM_REDUCE)
        return (cost){t.L * t.slices, t.n, t.slice};
    return (cost){t.L, (t.p - 1) * t.n, (t.p - 1) * t.n};
}

static cost doubling(terms t)
{
    const size_t shifts = t.L + (t.kind == HEM_EXSCAN);
    if (t.kind == HEM_SCAN || t.kind == HEM_EXSCAN)
        return (cost){shifts * t.slices, shifts * t.n, t.slice};
    const size_t all = t.kind == HEM_REDUCE_SCATTER ? t.p * t.n : 0;
    return (cost){t.L + t.folds, t.L * HEM_GREATER(all, t.n), all};
}

static cost halving(terms t)
{
    const size_t all = t.kind == HEM_REDUCE_SCATTER ? t.p * t.n : 0;
    const size_t rounds = 2 * t.L * (t.kind == HEM_REDUCE ? t.slices : 1);
    return (cost){rounds, (t.folds ? 3 : 2) * HEM_GREATER(all, t.n) + rounds * t.unit,
                  t.kind == HEM_REDUCE ? t.slice : all};
}

static cost ring(terms t)
{
    if (t.kind == HEM_ALLGATHER)
        return (cost){t.p - 1, (t.p - 1) * t.n, 0};
    if (t.kind == HEM_ALLREDUCE)
        return (cost){2 * (t.p - 1), 2 * (t.p - 1) * divide_up(t.n / t.unit, t.p) * t.unit, 0};
    const size_t segments = t.kind >= HEM_SCAN ? HEM_LESSER(4 * t.p, 256) : 256;
    const size_t segment =
        HEM_LESSER(HEM_GREATER(t.n / segments, 32 << 10), 4 << 20) / t.unit * t.unit;
    return (cost){divide_up(HEM_GREATER(t.n, 1), segment) + 1, t.n,
                  t.kind == HEM_REDUCE || t.kind == HEM_EXSCAN ? 2 * segment : 0};
}

static cost bruck(terms t)
{
    if (t.kind == HEM_ALLTOALL)
        return (cost){t.L, t.L * (t.p / 2) * t.n, 3 * t.p * t.n / 2};
    if (t.kind == HEM_ALLGATHER || t.kind == HEM_REDUCE_SCATTER)
        return (cost){t.L, (t.p - 1) * t.n, t.kind == HEM_ALLGATHER ? 0 : t.p * t.n};
    const size_t slices = t.kind == HEM_REDUCE ? t.slices : 1;
    return (cost){2 * t.L * slices, 2 * (t.p - 1) * (t.n / t.p + slices * t.unit),
                  t.kind == HEM_REDUCE ? t.slice : 0};
}

static cost tree(terms t)
{
    const size_t levels = 4 * divide_up(t.L, 3), up = t.kind != HEM_BCAST,
                 down = t.kind != HEM_REDUCE;
    return (cost){(up + down) * levels, (up * (t.p - 1) + down * 7 * levels) * t.n,
                  up * t.p * hem_round_up(t.n, HEM_SCRATCH_ALIGNMENT)};
}

static cost claim(hem_algorithm algorithm, terms t)
{
    switch (algorithm) {
    case HEM_ALGORITHM_DISSEMINATION:
        return (cost){t.L, 0, 0};
    case HEM_ALGORITHM_BINOMIAL:
        return binomial(t);
    case HEM_ALGORITHM_DOUBLING:
        return doubling(t);
    case HEM_ALGORITHM_HALVING:
        return halving(t);
    case HEM_ALGORITHM_RING:
        return ring(t);
    case HEM_ALGORITHM_TREE:
        return tree(t);
    case HEM_ALGORITHM_BRUCK:
        return bruck(t);
    case HEM_ALGORITHM_PAIRWISE:
        return (cost){t.kind == HEM_REDUCE_SCATTER ? t.p - 1 : divide_up(t.p, 8), (t.p - 1) * t.n,
                      0};
    default:
        abort();
    }
}

static hem_algorithm forced_in_stages(const trial *test)
{
    const bool sliced = test->kind == HEM_REDUCE && test->count * VALUE_BYTES > (size_t)8 << 20;
    return sliced ? HEM_ALGORITHM_HALVING : test->forced;
}

static cost stage_claim(const trial *test, hem_collective_kind kind, size_t ranks, size_t bytes,
                        bool inside)
{
    const hem_reducer reducer = oracle_reducer(test->op);
    const bool reduces = kind != HEM_BCAST && trial_unit(test) > 1;
    const hem_coll coll = {.kind = kind,
                           .forced = forced_in_stages(test),
                           .size = (int)ranks,
                           .bytes = bytes,
                           .reducer = reduces ? &reducer : NULL,
                           .one_node = inside ? test->machine->surveys : NULL};
    return claim(hem_coll_choose(&coll), terms_of(kind, ranks, bytes, trial_unit(test)));
}

static cost sum(cost a, cost b)
{
    return (cost){a.rounds + b.rounds, a.bytes + b.bytes, HEM_GREATER(a.scratch, b.scratch)};
}

static cost two_stages_on(const trial *test, terms t, size_t nodes, size_t local)
{
    cost total = stage_claim(test, t.kind, nodes, t.n, false);
    if (t.kind != HEM_BCAST)
        total = sum(total, stage_claim(test, HEM_REDUCE, local, t.n, true));
    if (t.kind != HEM_REDUCE)
        return sum(total, stage_claim(test, HEM_BCAST, local, t.n, true));
    total.scratch += hem_round_up(t.slice, HEM_SCRATCH_ALIGNMENT);
    return total;
}

static cost two_stages(const trial *test, terms t)
{
    const hem_nodes *const surveys = test->machine->surveys;
    cost most = {0};
    for (size_t node = 0; node < surveys->lowest.count; node++) {
        const cost own = two_stages_on(test, t, surveys->lowest.count, surveys[node].local.count);
        most = (cost){HEM_GREATER(most.rounds, own.rounds), HEM_GREATER(most.bytes, own.bytes),
                      HEM_GREATER(most.scratch, own.scratch)};
    }
    return most;
}

static size_t bytes_with_a_rank_per_node(const trial *test)
{
    const size_t nodes = test->machine->surveys->lowest.count;
    machine speakers = machine_make((int)nodes, RANK_PER_NODE, 1);
    const trial flat = {.machine = &speakers,
                        .kind = test->kind,
                        .forced = forced_in_stages(test),
                        .count = test->count,
                        .root = machine_node(test->machine, test->root),
                        .op = test->op,
                        .count_only = true};
    const size_t bytes = trial_play(&flat).played.bytes_between_nodes;
    machine_release(&speakers);
    return bytes;
}

static size_t scratch_on_nodes(const trial *test, hem_algorithm algorithm, terms t)
{
    const hem_nodes *const survey = test->machine->surveys;
    const size_t most = (size_t)survey->most;
    if (algorithm == HEM_ALGORITHM_MULTI_LEADER)
        return t.kind == HEM_REDUCE ? t.slice : t.kind == HEM_REDUCE_SCATTER ? (size_t)16 << 20 : 0;
    if (t.kind == HEM_ALLTOALL)
        return (t.p + 2 * (survey->lowest.count + most) * most) * t.n;
    if ((t.kind == HEM_SCAN || t.kind == HEM_EXSCAN) && survey->consecutive)
        return 2 * t.slice;
    /* The node's tree gives every value a line of its own. */
    return 4 * t.p * t.n + most * hem_round_up(HEM_LESSER(t.p * t.n, 256), HEM_SCRATCH_ALIGNMENT);
}

/* Stripes and pieces are whole values, which each may round up. */
static size_t bytes_of_a_node(const trial *test, terms t)
{
    const hem_nodes *const survey = test->machine->surveys;
    const size_t nodes = survey->lowest.count;
    if (t.kind == HEM_ALLGATHER || t.kind == HEM_REDUCE_SCATTER)
        return (t.p - (size_t)survey->fewest) * t.n;
    return 2 * (nodes - 1) * (t.n / nodes + t.slices * (size_t)survey->most * t.unit);
}

static const char *broken_claim_on_nodes(const trial *test, const outcome *result, terms t)
{
    if (result->scratch_bytes >
        scratch_on_nodes(test, result->algorithm, t) + 4 * (size_t)HEM_SCRATCH_ALIGNMENT)
        return "more scratch than claimed";
    if (result->algorithm == HEM_ALGORITHM_MULTI_LEADER &&
        result->played.bytes_of_a_node > bytes_of_a_node(test, t))
        return "a node sends more bytes than claimed";
    if (t.kind == HEM_ALLTOALL && result->played.transfers_for_a_pair > 1)
        return "more than one message for a pair of nodes";
    return NULL;
}

const char *broken_claim(const trial *test, const outcome *result)
{
    const size_t unit = trial_unit(test);
    const terms t =
        terms_of(base_kind(test->kind), (size_t)test->machine->size, test->count * unit, unit);
    const bool staged = result->algorithm == HEM_ALGORITHM_TWO_STAGE;
    /* Between nodes, these have a ring's steps for each slice. */
    const bool has_rings = (staged || result->algorithm == HEM_ALGORITHM_MULTI_LEADER) &&
                           t.kind >= HEM_REDUCE_SCATTER && t.kind <= HEM_EXSCAN;
    if (result->scratch_bytes + result->schedule_bytes >=
        ((size_t)64 << 20) + (has_rings ? t.n / 25 : 0))
        return "scratch and schedule take too much memory";
    if (result->algorithm == HEM_ALGORITHM_MULTI_LEADER || (staged && t.kind > HEM_ALLREDUCE))
        return broken_claim_on_nodes(test, result, t);
    const cost most = staged ? two_stages(test, t) : claim(result->algorithm, t);
    if (result->played.rounds > most.rounds)
        return "more rounds than claimed";
    if (result->played.bytes_sent > most.bytes)
        return "more bytes than claimed";
    if (result->scratch_bytes > most.scratch + (most.scratch > 0 ? 2 * HEM_SCRATCH_ALIGNMENT : 0))
        return "more scratch than claimed";
    if (staged && result->played.bytes_between_nodes != bytes_with_a_rank_per_node(test))
        return "other bytes between nodes than claimed";
    return NULL;
}

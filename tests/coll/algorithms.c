/* Every collective by every algorithm that can carry it out. */
#include <math.h>

#include "nodes.h"
#include "suites.h"
#include "support/device.h"

enum { SLICE_BYTES = 8 << 20, LONG_BYTES = 256 << 10 };

static const unsigned kinds_of[] = {
    [HEM_ALGORITHM_AUTO] = ~0U,
    [HEM_ALGORITHM_DISSEMINATION] = KIND(BARRIER),
    [HEM_ALGORITHM_BINOMIAL] = KIND(BCAST) | KIND(REDUCE) | KIND(GATHER) | KIND(SCATTER),
    [HEM_ALGORITHM_DOUBLING] = KIND(ALLREDUCE) | BOTH(REDUCE_SCATTER) | KIND(SCAN) | KIND(EXSCAN),
    [HEM_ALGORITHM_HALVING] = KIND(BCAST) | KIND(REDUCE) | KIND(ALLREDUCE) | BOTH(REDUCE_SCATTER),
    [HEM_ALGORITHM_RING] =
        KIND(BCAST) | KIND(REDUCE) | KIND(ALLREDUCE) | KIND(SCAN) | KIND(EXSCAN) | BOTH(ALLGATHER),
    [HEM_ALGORITHM_BRUCK] = KIND(BCAST) | KIND(REDUCE) | KIND(ALLREDUCE) | BOTH(REDUCE_SCATTER) |
                            BOTH(ALLGATHER) | KIND(ALLTOALL),
    [HEM_ALGORITHM_PAIRWISE] =
        BOTH(REDUCE_SCATTER) | BOTH(GATHER) | BOTH(SCATTER) | BOTH(ALLGATHER) | BOTH(ALLTOALL),
    [HEM_ALGORITHM_TWO_STAGE] = ~(KIND(GATHERV) | KIND(SCATTERV) | KIND(ALLTOALLV)),
    [HEM_ALGORITHM_TREE] = KIND(BARRIER) | KIND(BCAST) | KIND(REDUCE) | KIND(ALLREDUCE),
    [HEM_ALGORITHM_MULTI_LEADER] =
        KIND(BCAST) | KIND(REDUCE) | KIND(ALLREDUCE) | BOTH(REDUCE_SCATTER) | BOTH(ALLGATHER)};

typedef struct {
    hem_team *team;
    hem_algorithm forced;
    int nodes;
    bool consecutive; /* each node's ranks */
    uint64_t state;
} setting;

static void survey_nodes(setting *s)
{
    s->consecutive = true;
    for (int rank = 0; rank < world_size; rank++) {
        int first = 0;
        while (!nodes_same(s->team, first, rank))
            first++;
        s->nodes += first == rank;
        s->consecutive &= first == rank || nodes_same(s->team, rank - 1, rank);
    }
}

static bool needs_nodes(hem_algorithm algorithm)
{
    return algorithm == HEM_ALGORITHM_TWO_STAGE || algorithm == HEM_ALGORITHM_MULTI_LEADER;
}

static bool is_offered(const setting *s, const recipe *r)
{
    const bool ordered = r->operation && !r->operation->commutes;
    if (!(kinds_of[s->forced] >> r->kind & 1))
        return false;
    const bool scans = r->kind == HEM_SCAN || r->kind == HEM_EXSCAN;
    if (needs_nodes(s->forced) && (s->nodes == 1 || s->nodes == world_size))
        return false;
    if (s->forced == HEM_ALGORITHM_TWO_STAGE)
        return s->consecutive || !ordered || scans;
    if (s->forced == HEM_ALGORITHM_TREE)
        return s->nodes == 1;
    return !ordered || scans ||
           (s->forced != HEM_ALGORITHM_RING && s->forced != HEM_ALGORITHM_BRUCK &&
            s->forced != HEM_ALGORITHM_MULTI_LEADER);
}

static hem_algorithm algorithm_for(const setting *s, recipe r)
{
    hem_algorithm used = HEM_ALGORITHM_AUTO;
    trial t = trial_new(s->team, r, 0);
    ASSERT_OK(hem_collective_algorithm(s->team, &t.call, &used));
    trial_discard(&t);
    return used;
}

/* Some algorithms stand back when all blocks together, or an alltoall's tables, exceed half a
 * slice. */
static void try(setting *s, recipe r)
{
    const int manner = draw(&s->state, 6);
    const hem_algorithm used = trial_run(s->team, r, manner <= BY_PLAN ? (calling)manner : BY_NAME);
    const size_t bytes = r.count * (r.operation ? r.operation->bytes : 1);
    const size_t blocks =
        (size_t)world_size * (r.kind == HEM_ALLTOALL ? (size_t)world_size + 1 : 1);
    if (s->forced != HEM_ALGORITHM_AUTO && bytes * blocks <= SLICE_BYTES / 2 &&
        (used == s->forced) != is_offered(s, &r))
        ck_abort_msg("%s is forced, and kind %d of %zu bytes uses %s",
                     hem_algorithm_name(s->forced), r.kind, bytes, hem_algorithm_name(used));
}

static bool is_skipped(setting *s)
{
    return effort == BRIEF && draw(&s->state, 4) != 0;
}

static void try_lengths(setting *s, hem_collective_kind kind)
{
    static const size_t borders[] = {40, 2048, 16384};
    try(s, recipe_draw(&s->state, s->team, kind, 0, NULL));
    for (which_ranks in_place = NO_RANKS; in_place <= SOME_RANKS; in_place++) {
        recipe r = recipe_draw(&s->state, s->team, kind, 1 + 6 * (size_t)in_place, NULL);
        r.in_place = in_place;
        try(s, r);
    }
    for (size_t i = 0; i < 2 * COUNT(borders); i++)
        if (!is_skipped(s))
            try(s, recipe_draw(&s->state, s->team, kind, borders[i / 2] + i % 2, NULL));
    for (size_t beyond = effort != LONG; beyond <= 1; beyond++)
        if (!is_skipped(s))
            try(s, recipe_draw(&s->state, s->team, kind, LONG_BYTES + beyond, NULL));
}

static void try_device(setting *s, hem_collective_kind kind)
{
    static const size_t sizes[] = {36, 2100, 70001};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        recipe r = recipe_draw(&s->state, s->team, kind, sizes[i], NULL);
        r.on_device = draw(&s->state, 2) ? ALL_RANKS : SOME_RANKS;
        if (!is_skipped(s))
            try(s, r);
    }
}

static void try_own_operators(setting *s, hem_collective_kind kind)
{
    static const size_t value_bytes[] = {12, 16, 24, 2048}, sizes[] = {1, 30, 2100, 17000, 70001};
    for (size_t i = 0; i < 2 * COUNT(value_bytes); i++) {
        operation own = {.bytes = value_bytes[i / 2], .commutes = i % 2};
        operation_create(s->team, &own);
        const size_t bytes = sizes[draw(&s->state, COUNT(sizes))];
        if (!is_skipped(s))
            try(s, recipe_draw(&s->state, s->team, kind, bytes, &own));
        ASSERT_OK(hem_op_free(s->team, own.op));
    }
}

/* A late rank would show a result that depends on the order of arrival. */
static void assert_same_bits(const setting *s, size_t count)
{
    const size_t bytes = count * sizeof(double);
    double *const send = buffer_new(bytes);
    void *const first = buffer_new(bytes), *const again = buffer_new(bytes);
    uint64_t state = (uint64_t)my_rank;
    for (size_t i = 0; i < count; i++) {
        const double fraction = (draw(&state, 2001) - 1000) / 7.0;
        send[i] = ldexp(fraction, draw(&state, 20));
    }
    ASSERT_OK(hem_allreduce(s->team, send, first, count, HEM_F64, HEM_SUM));
    ASSERT_OK(hem_bcast(s->team, first, bytes, 0));
    for (int late = 0; late < 2; late++) {
        if (my_rank == late * (world_size - 1))
            dawdle(1);
        memcpy(again, send, bytes);
        ASSERT_OK(hem_allreduce(s->team, late ? again : send, again, count, HEM_F64, HEM_SUM));
        ck_assert_msg(memcmp(first, again, bytes) == 0, "%zu values by %s", count,
                      hem_algorithm_name(s->forced));
    }
}

static void try_kind(setting *s, hem_collective_kind kind)
{
    if (!(kinds_of[s->forced] >> kind & 1)) {
        /* An algorithm that has learnt another kind must be added to kinds_of. */
        ck_assert_int_ne(algorithm_for(s, recipe_draw(&s->state, s->team, kind, 8, NULL)),
                         s->forced);
        return;
    }
    try_lengths(s, kind);
    try_device(s, kind);
    if (kind_reduces(kind))
        try_own_operators(s, kind);
    if (kind == HEM_ALLREDUCE) {
        assert_same_bits(s, 5);
        assert_same_bits(s, 9001);
    }
}

static void in_world(hem_algorithm forced, node_shape shape,
                     void (*test)(setting *s, hem_collective_kind kind))
{
    setting s = {.team = job_reversed_world((hem_options){.algorithm = forced}),
                 .forced = forced,
                 .state = (uint64_t)world_size << 16 | forced << 8 | shape};
    nodes_pretend(s.team, shape);
    nodes_pretend_caches(s.team);
    survey_nodes(&s);
    device_install(s.team);
    for (hem_collective_kind kind = HEM_BARRIER; kind <= HEM_ALLTOALLV; kind++)
        test(&s, kind);
    ASSERT_OK(hem_finalize(s.team));
}

START_TEST(every_algorithm)
{
    for (hem_algorithm forced = HEM_ALGORITHM_AUTO; forced <= HEM_ALGORITHM_TREE; forced++)
        if (forced != HEM_ALGORITHM_TWO_STAGE)
            in_world(forced, REAL_NODES, try_kind);
}

START_TEST(stages_on_each_shape_of_nodes)
{
    for (node_shape shape = EVEN_NODES; shape <= ROUND_ROBIN_NODES; shape++) {
        in_world(HEM_ALGORITHM_TWO_STAGE, shape, try_kind);
        in_world(HEM_ALGORITHM_MULTI_LEADER, shape, try_kind);
    }
}

/* Slices bound the scratch, which reductions and exchanges in place need. */
static void try_beyond_a_slice(setting *s, hem_collective_kind kind)
{
    const bool exchanges = kind == HEM_ALLTOALL;
    recipe r = recipe_draw(&s->state, s->team, kind, SLICE_BYTES + 4100, NULL);
    if (exchanges)
        r.in_place = ALL_RANKS;
    const bool has_blocks = kind == HEM_REDUCE_SCATTER || kind >= HEM_GATHER;
    const bool usual = s->forced == HEM_ALGORITHM_AUTO ? exchanges || kind == HEM_REDUCE_SCATTER
                                                       : kind_reduces(kind) && !has_blocks;
    if ((effort == LONG || usual) && is_offered(s, &r))
        trial_run(s->team, r, BY_STRUCT);
}

START_TEST(vectors_longer_than_a_slice)
{
    for (hem_algorithm forced = HEM_ALGORITHM_AUTO; forced <= HEM_ALGORITHM_MULTI_LEADER; forced++)
        if (forced != HEM_ALGORITHM_TREE)
            in_world(forced, needs_nodes(forced) ? EVEN_NODES : REAL_NODES, try_beyond_a_slice);
}

Suite *algorithms_suite(void)
{
    return JOB_SUITE("algorithms", every_algorithm, stages_on_each_shape_of_nodes);
}

Suite *slices_suite(void)
{
    return JOB_SUITE("slices", vectors_longer_than_a_slice);
}

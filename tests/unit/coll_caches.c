/* The cache lines that short collectives move on large nodes, which hwloc makes up. */
#include "coll_trial.h"

#include <stdio.h>

enum { MOST_RANKS = 192, SHORT_BYTES = 6, FIGURES = 5 };

typedef struct {
    int packages, numa_nodes, caches, cores; /* each in one of the one before */
    bool cyclic;                             /* ranks are dealt to the packages in turn */
    /* Lines between L3 caches and between packages; the longest chain, and the most moves between
       caches on any; the most transfers that a rank sends. */
    size_t barrier[FIGURES], allreduce[FIGURES];
} node;

// clang-format off
static const node nodes[] = {
    {1, 1, 8, 8,  false, {14, 0, 4, 2, 14}, {14, 0, 4, 2, 14}},
    {2, 4, 2, 8,  false, {30, 2, 5, 3, 15}, {30, 2, 5, 3, 15}},
    {2, 4, 3, 8,  false, {46, 2, 7, 5, 13}, {46, 2, 7, 5, 13}},
    {2, 1, 8, 6,  false, {30, 2, 5, 3, 13}, {30, 2, 5, 3, 13}},
    {2, 1, 1, 64, false, {2,  2, 5, 1, 15}, {2,  2, 5, 1, 15}},
    {2, 4, 2, 8,  true,  {30, 2, 5, 3, 15}, {154, 128, 5, 5, 15}},
};
// clang-format on

static int size_of(const node *shape)
{
    return shape->packages * shape->numa_nodes * shape->caches * shape->cores;
}

/* The library learns of the machine through hwloc, and the count by arithmetic. */
static machine machine_of(const node *shape)
{
    const int size = size_of(shape), in_package = size / shape->packages;
    machine ranks = machine_make(size, ONE_NODE, 1);
    hem_position positions[MOST_RANKS] = {0};
    for (int rank = 0; rank < size; rank++) {
        const int core =
            shape->cyclic ? rank % shape->packages * in_package + rank / shape->packages : rank;
        positions[rank].affinity = (hem_affinity){core, core + size, 2};
        ranks.cores[rank] = (machine_core){.cache = core / shape->cores, core / in_package};
    }
    char text[128];
    snprintf(text, sizeof text, "package:%d numa:%d l3:%d core:%d pu:2(indexes=2*%d:1*2)",
             shape->packages, shape->numa_nodes, shape->caches, shape->cores, size);
    setenv("HWLOC_SYNTHETIC", text, 1);
    /* Otherwise bindings are ignored, and ranks lie in blocks. */
    setenv("HWLOC_THISSYSTEM", shape->cyclic ? "1" : "0", 1);
    hem_topology_locate(positions, size);
    for (int rank = 0; rank < size; rank++)
        ranks.cores[rank].locality = positions[rank].locality;
    return ranks;
}

static void count(const machine *ranks, hem_collective_kind kind, hem_algorithm forced,
                  size_t figures[FIGURES])
{
    trial test = {.machine = ranks, .kind = kind, .forced = forced, .op = MATRIX_PRODUCT};
    test.count = kind == HEM_BARRIER ? 0 : SHORT_BYTES / trial_unit(&test);
    test.root = hem_call_has_root((hem_call)kind) ? ranks->size / 3 : 0;
    const replay_result played = trial_play(&test).played;
    if (played.problem) {
        printf("%s: %s on %d cores\n", played.problem, hem_call_name((hem_call)kind), ranks->size);
        exit(1);
    }
    memcpy(figures,
           (size_t[FIGURES]){played.lines_between_caches, played.lines_between_packages,
                             played.chain, played.chain_between_caches, played.transfers_sent},
           FIGURES * sizeof *figures);
}

static void print_row(const node *shape, hem_collective_kind kind, const size_t tree[FIGURES],
                      const size_t rival[FIGURES])
{
    printf("| %d = %d × %d × %d × %d%s | `%s` |", size_of(shape), shape->packages,
           shape->numa_nodes, shape->caches, shape->cores, shape->cyclic ? ", cyclic" : "",
           hem_call_name((hem_call)kind));
    for (int i = 0; i < FIGURES; i++)
        printf(" %zu (%zu) |", tree[i], rival[i]);
    printf("\n");
}

/* A call with a root goes one way only. */
static bool holds(const node *shape, hem_collective_kind kind, const size_t tree[FIGURES],
                  const size_t rival[FIGURES])
{
    const size_t *const both_ways =
        kind == HEM_BARRIER || kind == HEM_BCAST ? shape->barrier : shape->allreduce;
    if (tree[2] >= rival[2])
        return false;
    if (hem_call_has_root((hem_call)kind))
        return tree[0] == both_ways[0] / 2 && tree[1] == both_ways[1] / 2 &&
               tree[2] == (both_ways[2] + 1) / 2;
    return memcmp(tree, both_ways, FIGURES * sizeof *tree) == 0 && 3 * tree[0] < rival[0];
}

size_t count_cache_lines(bool print)
{
    static const struct {
        hem_collective_kind kind;
        hem_algorithm rival;
    } calls[] = {{HEM_BARRIER, HEM_ALGORITHM_DISSEMINATION},
                 {HEM_BCAST, HEM_ALGORITHM_BINOMIAL},
                 {HEM_REDUCE, HEM_ALGORITHM_BINOMIAL},
                 {HEM_ALLREDUCE, HEM_ALGORITHM_DOUBLING}};
    size_t failures = 0;
    for (const node *shape = nodes; shape < nodes + HEM_LENGTH(nodes); shape++) {
        machine ranks = machine_of(shape);
        for (size_t i = 0; i < HEM_LENGTH(calls); i++) {
            size_t tree[FIGURES], rival[FIGURES];
            count(&ranks, calls[i].kind, HEM_ALGORITHM_AUTO, tree);
            count(&ranks, calls[i].kind, calls[i].rival, rival);
            const bool failed = !holds(shape, calls[i].kind, tree, rival);
            failures += failed;
            if (failed)
                printf("other counts than those held: ");
            if (failed || print)
                print_row(shape, calls[i].kind, tree, rival);
        }
        machine_release(&ranks);
    }
    return failures;
}

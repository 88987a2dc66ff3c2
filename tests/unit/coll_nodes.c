/* What collectives put on the network, for docs/costs.md. */
#include "coll_trial.h"

#include <stdio.h>

enum { SHORT_BYTES = 6, LONG_VECTOR = 6000000, LONG_BLOCK = 60000, SAMPLED_NODES = 4 };

typedef struct {
    machine ranks;
    int nodes, fewest, most; /* ranks of a node */
    bool prints;
    size_t misses;
} cluster;

static int ranks_on(const machine *ranks, int node)
{
    int count = 0;
    for (int rank = 0; rank < ranks->size; rank++)
        count += machine_node(ranks, rank) == node;
    return count;
}

static trial counted(const cluster *on, hem_collective_kind kind, size_t bytes)
{
    trial test = {.machine = &on->ranks, .kind = kind, .op = BYTE_SUM, .count_only = true};
    test.count = kind == HEM_BARRIER ? 0 : bytes / trial_unit(&test);
    test.root = hem_call_has_root((hem_call)kind) ? on->ranks.size / 3 : 0;
    return test;
}

static void hold(cluster *on, const trial *test, const char *what, double count, double limit)
{
    const bool missed = !(count <= limit);
    on->misses += missed;
    if (on->prints || missed)
        printf("| %d on %d | `%s` | %s | %s | %.3g | %.3g |%s\n", on->ranks.size, on->nodes,
               hem_call_name((hem_call)test->kind), hem_algorithm_name(trial_algorithm(test)), what,
               count, limit, missed ? " MISSED" : "");
}

static void count_short(cluster *on, hem_collective_kind kind)
{
    trial test = counted(on, kind, SHORT_BYTES);
    test.lazy = true;
    const replay_result played = trial_play(&test).played;
    int hops = 1;
    while (1 << (hops - 1) < on->nodes)
        hops++;
    if (played.problem) {
        printf("%s: %s\n", hem_call_name((hem_call)kind), played.problem);
        on->misses++;
    }
    hold(on, &test, "hops", (double)played.chain_between_nodes, hops);
    if (kind == HEM_ALLTOALL)
        hold(on, &test, "messages for a pair", (double)played.transfers_for_a_pair, 1);
}

/* No node can have less than all blocks but its own, and some node must send or receive the mean.
 */
static double least_bytes(const cluster *on, hem_collective_kind kind)
{
    if (kind == HEM_ALLREDUCE)
        return 2.0 * LONG_VECTOR * (on->nodes - 1) / on->nodes;
    return (double)LONG_BLOCK * (on->ranks.size - on->fewest);
}

/* Where all ranks together have p * p steps, a sample has the first node and the last. */
static void count_shared(cluster *on, hem_collective_kind kind)
{
    const trial test = counted(on, kind, kind == HEM_ALLREDUCE ? LONG_VECTOR : LONG_BLOCK);
    const int sample = kind == HEM_ALLREDUCE ? on->nodes : HEM_LESSER(on->nodes, SAMPLED_NODES);
    double bytes = 0, share = 0;
    for (int i = 0; i < sample; i++) {
        const int node = i * (on->nodes - 1) / (sample - 1);
        const traffic own = trial_count_node(&test, node);
        bytes = HEM_GREATER(bytes, (double)HEM_GREATER(own.sent, own.received));
        share = HEM_GREATER(share, (double)own.most_of_a_rank * ranks_on(&on->ranks, node) /
                                       (double)own.sent);
    }
    hold(on, &test, "bytes over the least", bytes / least_bytes(on, kind), 1.1);
    hold(on, &test, "a rank's bytes over the mean", share, on->fewest == on->most ? 1.1 : 2);
}

/* A rank whose predecessor is on another node needs a whole vector from there. */
static void count_vectors(cluster *on, hem_collective_kind kind)
{
    const trial test = counted(on, kind, LONG_VECTOR);
    const bool by_rank = on->ranks.layout == UNEVEN_ROUNDS && kind >= HEM_SCAN;
    double most = 0;
    for (int node = 0; node < on->nodes; node++)
        most = HEM_GREATER(most, (double)trial_count_node(&test, node).sent / LONG_VECTOR /
                                     (by_rank ? ranks_on(&on->ranks, node) : 1));
    hold(on, &test, by_rank ? "vectors a rank" : "vectors", most, by_rank ? 1 : 2);
}

static size_t count_on(int size, layout shape, int width, bool prints)
{
    cluster on = {machine_make(size, shape, width), .fewest = size, .prints = prints};
    for (int count; (count = ranks_on(&on.ranks, on.nodes)) > 0; on.nodes++) {
        on.fewest = HEM_LESSER(on.fewest, count);
        on.most = HEM_GREATER(on.most, count);
    }
    /* Only two ranks know each count of an alltoallv, so nobody can gather them. */
    for (hem_collective_kind kind = HEM_BARRIER; kind < HEM_ALLTOALLV; kind++)
        count_short(&on, kind);
    count_shared(&on, HEM_ALLREDUCE);
    count_shared(&on, HEM_REDUCE_SCATTER);
    count_shared(&on, HEM_ALLGATHER);
    count_vectors(&on, HEM_BCAST);
    count_vectors(&on, HEM_REDUCE);
    count_vectors(&on, HEM_SCAN);
    count_vectors(&on, HEM_EXSCAN);
    machine_release(&on.ranks);
    return on.misses;
}

/* Blocks too long for two stages on few nodes must not go round a ring of many. */
static size_t count_on_thin_nodes(void)
{
    enum { NODES = 64, BLOCK = 2100, HOPS = 7 };
    cluster on = {machine_make(2 * NODES, EQUAL_BLOCKS, 2), .nodes = NODES};
    const trial tests[] = {counted(&on, HEM_ALLGATHER, BLOCK),
                           counted(&on, HEM_REDUCE_SCATTER, BLOCK)};
    for (size_t i = 0; i < HEM_LENGTH(tests); i++)
        hold(&on, &tests[i], "hops", (double)trial_play(&tests[i]).played.chain_between_nodes,
             HOPS);
    machine_release(&on.ranks);
    return on.misses;
}

/* One long block among empty ones must not cost steps for all blocks at each of its stretches. */
static size_t count_skewed_steps(void)
{
    enum { RANKS = 64 };
    const hem_span spans[RANKS] = {[RANKS - 1] = {0, (size_t)1 << 30}};
    const hem_reducer reducer = oracle_reducer(BYTE_SUM);
    cluster on = {machine_make(RANKS, EQUAL_BLOCKS, 8), .nodes = 8};
    const trial test = counted(&on, HEM_REDUCE_SCATTERV, 0);
    trial_algorithm(&test); /* which surveys the first node */
    hem_schedule schedule = {0};
    hem_coll_add((hem_coll){.schedule = &schedule,
                            .kind = HEM_REDUCE_SCATTER,
                            .size = RANKS,
                            .unit = 1,
                            .reducer = &reducer,
                            .varied = true,
                            .recv_spans = spans,
                            .nodes = on.ranks.surveys});
    hold(&on, &test, "steps", (double)schedule.steps.count, 2 * RANKS);
    hem_schedule_release(&schedule);
    machine_release(&on.ranks);
    return on.misses;
}

size_t count_network_traffic(bool large)
{
    if (large)
        return count_on(64 * 128, EQUAL_BLOCKS, 128, true) +
               count_on(45 * 64, UNEVEN_ROUNDS, 45, true);
    return count_on(6 * 16, EQUAL_BLOCKS, 16, false) + count_on(9 * 12, UNEVEN_ROUNDS, 9, false) +
           count_on_thin_nodes() + count_skewed_steps();
}

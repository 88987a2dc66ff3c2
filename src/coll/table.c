/* Which algorithm carries out which collective. Every rank must come to the same row. */
#include "coll/algorithm.h"

#include <limits.h>

/* What an algorithm needs, even where it is forced. */
enum {
    COMMUTING = 1, /* operator */
    EQUAL = 2,     /* blocks */
    SHORT = 4,     /* all blocks together fit a slice */
    SMALL = 8,     /* they fit half a slice */
    NODES = 16,    /* several nodes, of consecutive ranks unless the operator commutes */
    BLOCKED = 32,  /* several nodes, each of consecutive ranks */
    DEALT = 64,    /* several nodes, not so */
    NODE = 128,    /* only one node */
    TABLES = 256,  /* several nodes, whose ranks can keep an alltoall's tables */
    THIN = 512,    /* many nodes, with so little on each that a ring of them would only wait */
    LEVEL = 1024   /* several nodes, and no block that is long and far beyond the mean */
};

#define KiB ((size_t)1024)
#define ANY_BYTES SIZE_MAX
#define ANY INT_MAX

typedef struct {
    int most_ranks;
    size_t most_bytes; /* of the vector, or of the mean block */
    hem_algorithm algorithm;
    unsigned needs;
    hem_coll_method *method;
} row;

/* The first row that fits is taken. Halving keeps most of its bytes between neighbouring ranks,
   which suits one node's caches. Up to 8 ranks the tree would be flat, and no cheaper. Its heads
   copy a vector up to 7 times a level, so it takes short ones. A scan's ring takes p segments to
   fill. */
// clang-format off
#define USE(name) HEM_ALGORITHM_##name
static const row scans[] = {
        {ANY, ANY_BYTES,  USE(TWO_STAGE),     BLOCKED,               hem_scan_two_stage},
        {ANY, 32,         USE(TWO_STAGE),     DEALT | SMALL,         hem_scan_gathered},
        {2,   ANY_BYTES,  USE(DOUBLING),      0,                     hem_scan_doubling},
        {ANY, 256 * KiB,  USE(DOUBLING),      0,                     hem_scan_doubling},
        {ANY, ANY_BYTES,  USE(RING),          DEALT,                 hem_scan_ring},
        {256, ANY_BYTES,  USE(RING),          0,                     hem_scan_ring},
        {ANY, 4096 * KiB, USE(DOUBLING),      0,                     hem_scan_doubling},
        {ANY, ANY_BYTES,  USE(RING),          0,                     hem_scan_ring},
        {0}};
static const row *const table[] = {
    [HEM_BARRIER] = (const row[]){
        {ANY, ANY_BYTES,  USE(TWO_STAGE),     NODES,                 hem_allreduce_two_stage},
        {8,   ANY_BYTES,  USE(DISSEMINATION), 0,                     hem_barrier_dissemination},
        {ANY, ANY_BYTES,  USE(TREE),          NODE,                  hem_reduce_tree},
        {ANY, ANY_BYTES,  USE(DISSEMINATION), 0,                     hem_barrier_dissemination},
        {0}},
    [HEM_BCAST] = (const row[]){
        {ANY, 16 * KiB,   USE(TWO_STAGE),     NODES,                 hem_bcast_two_stage},
        {ANY, ANY_BYTES,  USE(MULTI_LEADER),  NODES,                 hem_allreduce_multi_leader},
        {2,   ANY_BYTES,  USE(BINOMIAL),      0,                     hem_bcast_binomial},
        {8,   256,        USE(BINOMIAL),      0,                     hem_bcast_binomial},
        {ANY, 256,        USE(TREE),          NODE,                  hem_bcast_tree},
        {ANY, 16 * KiB,   USE(BINOMIAL),      0,                     hem_bcast_binomial},
        {ANY, 512 * KiB,  USE(HALVING),       0,                     hem_bcast_halving},
        {32,  ANY_BYTES,  USE(RING),          0,                     hem_bcast_ring},
        {ANY, ANY_BYTES,  USE(HALVING),       NODE,                  hem_bcast_halving},
        {ANY, ANY_BYTES,  USE(BRUCK),         0,                     hem_vector_bruck},
        {0}},
    [HEM_REDUCE] = (const row[]){
        {ANY, 16 * KiB,   USE(TWO_STAGE),     NODES,                 hem_reduce_two_stage},
        {ANY, ANY_BYTES,  USE(MULTI_LEADER),  NODES | COMMUTING,     hem_reduce_multi_leader},
        {2,   ANY_BYTES,  USE(BINOMIAL),      0,                     hem_reduce_binomial},
        {8,   256,        USE(BINOMIAL),      0,                     hem_reduce_binomial},
        {ANY, 256,        USE(TREE),          NODE | SHORT,          hem_reduce_tree},
        {ANY, 16 * KiB,   USE(BINOMIAL),      0,                     hem_reduce_binomial},
        {ANY, 512 * KiB,  USE(HALVING),       0,                     hem_reduce_halving},
        {32,  ANY_BYTES,  USE(RING),          COMMUTING,             hem_reduce_ring},
        {ANY, ANY_BYTES,  USE(HALVING),       NODE,                  hem_reduce_halving},
        {ANY, ANY_BYTES,  USE(BRUCK),         COMMUTING,             hem_reduce_bruck},
        {ANY, ANY_BYTES,  USE(HALVING),       0,                     hem_reduce_halving},
        {0}},
    [HEM_ALLREDUCE] = (const row[]){
        {ANY, 8 * KiB,    USE(TWO_STAGE),     NODES,                 hem_allreduce_two_stage},
        {ANY, ANY_BYTES,  USE(MULTI_LEADER),  NODES | COMMUTING,     hem_allreduce_multi_leader},
        {2,   ANY_BYTES,  USE(DOUBLING),      NODE,                  hem_allreduce_doubling},
        {2,   1024 * KiB, USE(DOUBLING),      0,                     hem_allreduce_doubling},
        {8,   256,        USE(DOUBLING),      0,                     hem_allreduce_doubling},
        {ANY, 256,        USE(TREE),          NODE | SHORT,          hem_reduce_tree},
        {ANY, 8 * KiB,    USE(DOUBLING),      0,                     hem_allreduce_doubling},
        {ANY, 128 * KiB,  USE(HALVING),       0,                     hem_allreduce_halving},
        {32,  ANY_BYTES,  USE(RING),          COMMUTING,             hem_allreduce_ring},
        {ANY, ANY_BYTES,  USE(HALVING),       NODE,                  hem_allreduce_halving},
        {ANY, ANY_BYTES,  USE(BRUCK),         COMMUTING,             hem_vector_bruck},
        {ANY, ANY_BYTES,  USE(HALVING),       0,                     hem_allreduce_halving},
        {0}},
    [HEM_REDUCE_SCATTER] = (const row[]){
        {ANY, 1 * KiB,    USE(TWO_STAGE),     NODES | SMALL,         hem_reduce_scatter_two_stage},
        {ANY, ANY_BYTES,  USE(TWO_STAGE),     NODES | SMALL | THIN,  hem_reduce_scatter_two_stage},
        {ANY, ANY_BYTES,  USE(MULTI_LEADER),  COMMUTING | LEVEL,     hem_reduce_scatter_multi_leader},
        {4,   ANY_BYTES,  USE(PAIRWISE),      0,                     hem_reduce_scatter_pairwise},
        {ANY, 4 * KiB,    USE(BRUCK),         SHORT | COMMUTING,     hem_reduce_scatter_bruck},
        {ANY, ANY_BYTES,  USE(HALVING),       SHORT | BLOCKED,       hem_reduce_scatter_halving},
        {64,  256,        USE(DOUBLING),      SHORT,                 hem_reduce_scatter_doubling},
        {24,  ANY_BYTES,  USE(PAIRWISE),      0,                     hem_reduce_scatter_pairwise},
        {ANY, 32 * KiB,   USE(BRUCK),         SHORT | COMMUTING,     hem_reduce_scatter_bruck},
        {ANY, 4 * KiB,    USE(HALVING),       SHORT,                 hem_reduce_scatter_halving},
        {ANY, ANY_BYTES,  USE(PAIRWISE),      0,                     hem_reduce_scatter_pairwise},
        {0}},
    [HEM_SCAN] = scans,
    [HEM_EXSCAN] = scans,
    [HEM_GATHER] = (const row[]){
        {8,   ANY_BYTES,  USE(PAIRWISE),      0,                     hem_gather_pairwise},
        {ANY, 2 * KiB,    USE(TWO_STAGE),     NODES | EQUAL | SMALL, hem_gather_two_stage},
        {ANY, 2 * KiB,    USE(BINOMIAL),      EQUAL | SHORT,         hem_gather_binomial},
        {ANY, ANY_BYTES,  USE(PAIRWISE),      0,                     hem_gather_pairwise},
        {0}},
    [HEM_SCATTER] = (const row[]){
        {8,   ANY_BYTES,  USE(PAIRWISE),      0,                     hem_scatter_pairwise},
        {ANY, 2 * KiB,    USE(TWO_STAGE),     NODES | EQUAL | SMALL, hem_scatter_two_stage},
        {ANY, 2 * KiB,    USE(BINOMIAL),      EQUAL | SHORT,         hem_scatter_binomial},
        {ANY, ANY_BYTES,  USE(PAIRWISE),      0,                     hem_scatter_pairwise},
        {0}},
    [HEM_ALLGATHER] = (const row[]){
        {ANY, 512,        USE(TWO_STAGE),     NODES | SHORT,         hem_allgather_two_stage},
        {ANY, ANY_BYTES,  USE(TWO_STAGE),     NODES | SHORT | THIN,  hem_allgather_two_stage},
        {ANY, ANY_BYTES,  USE(MULTI_LEADER),  NODES,                 hem_allgather_multi_leader},
        {8,   ANY_BYTES,  USE(PAIRWISE),      0,                     hem_alltoall_pairwise},
        {ANY, 32 * KiB,   USE(BRUCK),         0,                     hem_allgather_bruck},
        {ANY, ANY_BYTES,  USE(RING),          0,                     hem_allgather_ring},
        {0}},
    [HEM_ALLTOALL] = (const row[]){
        {ANY, 256,        USE(TWO_STAGE),     EQUAL | TABLES,        hem_alltoall_two_stage},
        {8,   ANY_BYTES,  USE(PAIRWISE),      0,                     hem_alltoall_pairwise},
        {ANY, 256,        USE(BRUCK),         EQUAL | SHORT,         hem_alltoall_bruck},
        {ANY, ANY_BYTES,  USE(PAIRWISE),      0,                     hem_alltoall_pairwise},
        {0}},
};
// clang-format on

/* With many nodes of few ranks, each rank would have many messages to send. */
static bool can_keep_tables(const hem_coll *coll, size_t all_blocks)
{
    enum { MOST_NODES_A_RANK = 16 };
    const size_t nodes = coll->nodes->lowest.count, most = (size_t)coll->nodes->most;
    const size_t size = (size_t)coll->size;
    return nodes * nodes <= MOST_NODES_A_RANK * size &&
           all_blocks / size <= HEM_SLICE_BYTES / 2 / ((nodes + most) * most);
}

/* A reduce-scatter's ring has steps for every block for each stretch of the longest. */
static bool is_level(const hem_coll *coll, size_t mean)
{
    const size_t usual = HEM_GREATER(mean, HEM_SLICE_BYTES / (size_t)coll->nodes->most);
    for (int rank = 0; coll->kind == HEM_REDUCE_SCATTER && coll->varied && rank < coll->size;
         rank++)
        if (coll->recv_spans[rank].bytes / 4 > usual)
            return false;
    return true;
}

static unsigned offers_of_nodes(const hem_coll *coll, size_t all_blocks)
{
    enum { FEW_NODES = 16 };
    const size_t nodes = coll->nodes->lowest.count;
    return (coll->nodes->consecutive ? BLOCKED : DEALT) |
           (can_keep_tables(coll, all_blocks) ? TABLES : 0) |
           (nodes > FEW_NODES && all_blocks / nodes <= 32 * KiB ? THIN : 0) |
           (is_level(coll, all_blocks / (size_t)coll->size) ? LEVEL : 0);
}

static unsigned offers(const hem_coll *coll, size_t all_blocks)
{
    const bool commutes = !coll->reducer || !coll->reducer->ordered;
    return (commutes ? COMMUTING : 0) | (coll->varied ? 0 : EQUAL) |
           (all_blocks <= HEM_SLICE_BYTES ? SHORT : 0) |
           (all_blocks <= HEM_SLICE_BYTES / 2 ? SMALL : 0) |
           (coll->nodes && (commutes || coll->nodes->consecutive) ? NODES : 0) |
           (coll->nodes ? offers_of_nodes(coll, all_blocks) : 0) | (coll->one_node ? NODE : 0);
}

/* Where only some ranks know the blocks' sizes, pairwise is all that the needs leave. */
static const row *choose_for(const hem_coll *coll, size_t bytes, size_t all_blocks)
{
    const unsigned offered = offers(coll, all_blocks);
    const row *fitting = NULL;
    for (const row *next = table[coll->kind]; next->method; next++) {
        if (next->needs & ~offered)
            continue;
        if (next->algorithm == coll->forced)
            return next;
        if (!fitting && bytes <= next->most_bytes && coll->size <= next->most_ranks)
            fitting = next;
        if (fitting && coll->forced == HEM_ALGORITHM_AUTO)
            break;
    }
    return fitting;
}

static const row *choose(const hem_coll *coll)
{
    const size_t all_blocks = hem_coll_all_blocks(coll);
    return choose_for(coll, coll->varied ? all_blocks / (size_t)coll->size : coll->bytes,
                      all_blocks);
}

hem_algorithm hem_coll_choose(const hem_coll *coll)
{
    return choose(coll)->algorithm;
}

void hem_coll_add(hem_coll coll)
{
    choose(&coll)->method(coll);
}

/* A row that takes some length takes every shorter one. */
hem_coll_method *hem_coll_any_length(const hem_coll *coll)
{
    const row *const shortest = choose_for(coll, 0, 0);
    return shortest == choose_for(coll, ANY_BYTES, ANY_BYTES) ? shortest->method : hem_coll_add;
}

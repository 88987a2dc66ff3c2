/* Which algorithm carries out which collective. Every rank must come to the same row. */
#include "coll/algorithm.h"

#include <limits.h>

/* What an algorithm needs, even where it is forced. */
enum {
    COMMUTING = 1, /* operator */
    EQUAL = 2,     /* blocks */
    SHORT = 4,     /* all blocks together fit a slice */
    NODES = 8,     /* several nodes, of consecutive ranks unless the operator commutes */
    BLOCKED = 16,  /* several nodes, each of consecutive ranks */
    DEALT = 32,    /* several nodes, not so */
    NODE = 64      /* only one node */
};

#define KiB ((size_t)1024)
#define ANY_BYTES SIZE_MAX
#define ANY INT_MAX

typedef struct {
    hem_collective_kind kind;
    int most_ranks;
    size_t most_bytes; /* of the vector, or of the mean block */
    hem_algorithm algorithm;
    unsigned needs;
    hem_coll_method *method;
} row;

/* The first row that fits is taken. Halving and rings keep most of their bytes between neighbouring
   ranks, so on BLOCKED nodes long messages need no second stage. Up to 8 ranks the tree would be
   flat, and no cheaper. Its heads copy a vector up to 7 times a level, so it takes short ones. */
// clang-format off
#define USE(name) HEM_ALGORITHM_##name
static const row table[] = {
    {HEM_BARRIER,        ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES,           hem_allreduce_two_stage},
    {HEM_BARRIER,        8,     ANY_BYTES, USE(DISSEMINATION), 0,               hem_barrier_dissemination},
    {HEM_BARRIER,        ANY,   ANY_BYTES, USE(TREE),          NODE,            hem_reduce_tree},
    {HEM_BARRIER,        ANY,   ANY_BYTES, USE(DISSEMINATION), 0,               hem_barrier_dissemination},

    {HEM_BCAST,          ANY,   16 * KiB,  USE(TWO_STAGE),     NODES,           hem_bcast_two_stage},
    {HEM_BCAST,          ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES | DEALT,   hem_bcast_two_stage},
    {HEM_BCAST,          2,     ANY_BYTES, USE(BINOMIAL),      0,               hem_bcast_binomial},
    {HEM_BCAST,          8,     256,       USE(BINOMIAL),      0,               hem_bcast_binomial},
    {HEM_BCAST,          ANY,   256,       USE(TREE),          NODE,            hem_bcast_tree},
    {HEM_BCAST,          ANY,   16 * KiB,  USE(BINOMIAL),      0,               hem_bcast_binomial},
    {HEM_BCAST,          ANY,   512 * KiB, USE(HALVING),       0,               hem_bcast_halving},
    {HEM_BCAST,          32,    ANY_BYTES, USE(RING),          0,               hem_bcast_ring},
    {HEM_BCAST,          ANY,   ANY_BYTES, USE(HALVING),       0,               hem_bcast_halving},

    {HEM_REDUCE,         ANY,   16 * KiB,  USE(TWO_STAGE),     NODES,           hem_reduce_two_stage},
    {HEM_REDUCE,         ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES | DEALT,   hem_reduce_two_stage},
    {HEM_REDUCE,         2,     ANY_BYTES, USE(BINOMIAL),      0,               hem_reduce_binomial},
    {HEM_REDUCE,         8,     256,       USE(BINOMIAL),      0,               hem_reduce_binomial},
    {HEM_REDUCE,         ANY,   256,       USE(TREE),          NODE | SHORT,    hem_reduce_tree},
    {HEM_REDUCE,         ANY,   16 * KiB,  USE(BINOMIAL),      0,               hem_reduce_binomial},
    {HEM_REDUCE,         ANY,   512 * KiB, USE(HALVING),       0,               hem_reduce_halving},
    {HEM_REDUCE,         32,    ANY_BYTES, USE(RING),          COMMUTING,       hem_reduce_ring},
    {HEM_REDUCE,         ANY,   ANY_BYTES, USE(HALVING),       0,               hem_reduce_halving},

    {HEM_ALLREDUCE,      ANY,   8 * KiB,   USE(TWO_STAGE),     NODES,           hem_allreduce_two_stage},
    {HEM_ALLREDUCE,      ANY,   ANY_BYTES, USE(TWO_STAGE),     NODES | DEALT,   hem_allreduce_two_stage},
    {HEM_ALLREDUCE,      2,     ANY_BYTES, USE(DOUBLING),      0,               hem_allreduce_doubling},
    {HEM_ALLREDUCE,      8,     256,       USE(DOUBLING),      0,               hem_allreduce_doubling},
    {HEM_ALLREDUCE,      ANY,   256,       USE(TREE),          NODE | SHORT,    hem_reduce_tree},
    {HEM_ALLREDUCE,      ANY,   8 * KiB,   USE(DOUBLING),      0,               hem_allreduce_doubling},
    {HEM_ALLREDUCE,      ANY,   128 * KiB, USE(HALVING),       0,               hem_allreduce_halving},
    {HEM_ALLREDUCE,      32,    ANY_BYTES, USE(RING),          COMMUTING,       hem_allreduce_ring},
    {HEM_ALLREDUCE,      ANY,   ANY_BYTES, USE(HALVING),       0,               hem_allreduce_halving},

    {HEM_REDUCE_SCATTER, 4,     ANY_BYTES, USE(PAIRWISE),      0,               hem_reduce_scatter_pairwise},
    {HEM_REDUCE_SCATTER, ANY,   ANY_BYTES, USE(HALVING),       SHORT | BLOCKED, hem_reduce_scatter_halving},
    {HEM_REDUCE_SCATTER, 64,    256,       USE(DOUBLING),      SHORT,           hem_reduce_scatter_doubling},
    {HEM_REDUCE_SCATTER, 24,    ANY_BYTES, USE(PAIRWISE),      0,               hem_reduce_scatter_pairwise},
    {HEM_REDUCE_SCATTER, ANY,   4 * KiB,   USE(HALVING),       SHORT,           hem_reduce_scatter_halving},
    {HEM_REDUCE_SCATTER, ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_reduce_scatter_pairwise},

    {HEM_SCAN,           ANY,   ANY_BYTES, USE(DOUBLING),      0,               hem_scan_doubling},
    {HEM_EXSCAN,         ANY,   ANY_BYTES, USE(DOUBLING),      0,               hem_scan_doubling},

    {HEM_GATHER,         8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_gather_pairwise},
    {HEM_GATHER,         ANY,   2 * KiB,   USE(BINOMIAL),      EQUAL | SHORT,   hem_gather_binomial},
    {HEM_GATHER,         ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_gather_pairwise},

    {HEM_SCATTER,        8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_scatter_pairwise},
    {HEM_SCATTER,        ANY,   2 * KiB,   USE(BINOMIAL),      EQUAL | SHORT,   hem_scatter_binomial},
    {HEM_SCATTER,        ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_scatter_pairwise},

    {HEM_ALLGATHER,      ANY,   4 * KiB,   USE(TWO_STAGE),     EQUAL | BLOCKED, hem_allgather_two_stage},
    {HEM_ALLGATHER,      8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_alltoall_pairwise},
    {HEM_ALLGATHER,      ANY,   512,       USE(BRUCK),         0,               hem_allgather_bruck},
    {HEM_ALLGATHER,      ANY,   ANY_BYTES, USE(RING),          BLOCKED,         hem_allgather_ring},
    {HEM_ALLGATHER,      ANY,   32 * KiB,  USE(BRUCK),         0,               hem_allgather_bruck},
    {HEM_ALLGATHER,      ANY,   ANY_BYTES, USE(RING),          0,               hem_allgather_ring},

    {HEM_ALLTOALL,       8,     ANY_BYTES, USE(PAIRWISE),      0,               hem_alltoall_pairwise},
    {HEM_ALLTOALL,       ANY,   256,       USE(BRUCK),         EQUAL | SHORT,   hem_alltoall_bruck},
    {HEM_ALLTOALL,       ANY,   ANY_BYTES, USE(PAIRWISE),      0,               hem_alltoall_pairwise},
};
// clang-format on

static unsigned offers(const hem_coll *coll, size_t all_blocks)
{
    const bool commutes = !coll->reducer || !coll->reducer->ordered;
    const bool consecutive = coll->nodes && coll->nodes->consecutive;
    return (commutes ? COMMUTING : 0) | (coll->varied ? 0 : EQUAL) |
           (all_blocks <= HEM_SLICE_BYTES ? SHORT : 0) |
           (coll->nodes && (commutes || consecutive) ? NODES : 0) | (consecutive ? BLOCKED : 0) |
           (coll->nodes && !consecutive ? DEALT : 0) | (coll->one_node ? NODE : 0);
}

/* Where only some ranks know the blocks' sizes, pairwise is all that the needs leave. */
static const row *choose(const hem_coll *coll)
{
    const size_t all_blocks = hem_coll_all_blocks(coll);
    const size_t bytes = coll->varied ? all_blocks / (size_t)coll->size : coll->bytes;
    const unsigned offered = offers(coll, all_blocks);
    const row *fitting = NULL;
    for (const row *next = table; next < table + HEM_LENGTH(table); next++) {
        if (next->kind != coll->kind || (next->needs & ~offered))
            continue;
        if (next->algorithm == coll->forced)
            return next;
        if (!fitting && bytes <= next->most_bytes && coll->size <= next->most_ranks)
            fitting = next;
    }
    return fitting;
}

hem_algorithm hem_coll_choose(const hem_coll *coll)
{
    return choose(coll)->algorithm;
}

void hem_coll_add(hem_coll coll)
{
    choose(&coll)->method(coll);
}

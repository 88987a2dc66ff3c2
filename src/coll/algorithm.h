/* An algorithm is a pure function: it adds one rank's steps of one collective to a schedule. In the
   files' comments p is the number of ranks, L is ceil(log2 p), n is `bytes`, and costs are the most
   of any rank. */
#ifndef HEM_COLL_ALGORITHM_H
#define HEM_COLL_ALGORITHM_H

#include "coll/nodes.h"
#include "plan/schedule.h"

enum { HEM_SEND_BUFFER, HEM_RECV_BUFFER, HEM_SCRATCH_BUFFER, HEM_COLL_BUFFERS };

/* An algorithm whose scratch grows with the message works on slices of at most this length, or is
   not chosen beyond it. None holds more than two. */
enum { HEM_SLICE_BYTES = 8 << 20 };

typedef struct {
    int buffer;
    size_t offset;
} hem_ref;

typedef struct {
    size_t offset, bytes;
} hem_span;

/* It is passed by value, so an algorithm can hand a changed one to another. */
typedef struct {
    hem_schedule *schedule;
    hem_collective_kind kind; /* never one of the V forms, which differ only by their spans */
    int rank, size, root;
    size_t bytes; /* of the vector; or of this rank's block, where there is one for each rank */
    size_t unit;  /* vectors are cut only at multiples of this */
    const hem_reducer *reducer, *divider; /* the latter only where this rank gets an average */
    hem_ref send, recv;                   /* in place, both lie in the receive buffer */
    bool varied;
    const hem_span *send_spans, *recv_spans; /* if varied, and where this rank needs them */
    size_t scratch_taken;
    hem_algorithm forced;
    const hem_nodes *nodes;    /* NULL where two stages would make no sense */
    const hem_nodes *one_node; /* NULL unless the ranks are just those of this rank's node */
    /* Within a stage: the team's numbers for its ranks, and the one that takes the root's place. */
    const int *members;
    int root_member;
} hem_coll;

typedef void hem_coll_method(hem_coll coll);

hem_coll_method hem_barrier_dissemination;
hem_coll_method hem_bcast_binomial, hem_reduce_binomial, hem_gather_binomial, hem_scatter_binomial;
hem_coll_method hem_allreduce_doubling, hem_reduce_scatter_doubling, hem_scan_doubling;
hem_coll_method hem_bcast_halving, hem_reduce_halving, hem_allreduce_halving,
    hem_reduce_scatter_halving;
hem_coll_method hem_bcast_ring, hem_reduce_ring, hem_allreduce_ring, hem_scan_ring,
    hem_allgather_ring;
hem_coll_method hem_vector_bruck, hem_reduce_bruck, hem_reduce_scatter_bruck, hem_allgather_bruck,
    hem_alltoall_bruck;
hem_coll_method hem_gather_pairwise, hem_scatter_pairwise, hem_alltoall_pairwise,
    hem_reduce_scatter_pairwise;
hem_coll_method hem_bcast_tree, hem_reduce_tree;
hem_coll_method hem_bcast_two_stage, hem_reduce_two_stage, hem_allreduce_two_stage,
    hem_scan_two_stage;
hem_coll_method hem_gather_two_stage, hem_scatter_two_stage, hem_allgather_two_stage,
    hem_alltoall_two_stage, hem_reduce_scatter_two_stage, hem_scan_gathered;
hem_coll_method hem_allreduce_multi_leader, hem_reduce_multi_leader, hem_allgather_multi_leader,
    hem_reduce_scatter_multi_leader;

/* On a vector at `recv` that every rank has room for, and whose pieces, one for each rank, follow
   each other as `recv_spans` says. The last two are the halves of a broadcast, a reduce or an
   allreduce, between which each rank has its piece of the result. */
hem_coll_method hem_gather_pieces, hem_scatter_pieces, hem_vector_split, hem_vector_join;

/* The table: which algorithm it picks, and adding that one's steps. */
hem_algorithm hem_coll_choose(const hem_coll *coll);
hem_coll_method hem_coll_add;
/* Does the same for any length, without the table if all lengths come to the same row. */
hem_coll_method *hem_coll_any_length(const hem_coll *coll);

void hem_coll_step(const hem_coll *coll, hem_step_kind kind, int peer, const hem_move *move);
void hem_coll_send(const hem_coll *coll, int peer, hem_ref from, size_t bytes);
void hem_coll_receive(const hem_coll *coll, int peer, hem_ref to, size_t bytes);
/* Stores the reduction of `with` and what the peer sends; the lower rank's value is on the left. */
void hem_coll_receive_reduce(const hem_coll *coll, int peer, hem_ref to, hem_ref with,
                             size_t bytes);
/* `to` may be `right`. */
void hem_coll_reduce(const hem_coll *coll, hem_ref to, hem_ref left, hem_ref right, size_t bytes);
/* After a whole collective: makes its sum an average. */
void hem_coll_divide(const hem_coll *coll);
/* Nothing if the two are the same. */
void hem_coll_copy(const hem_coll *coll, hem_ref to, hem_ref from, size_t bytes);
hem_ref hem_coll_scratch(hem_coll *coll, size_t bytes);
/* Zeroed, for the caller to free. If it is NULL, the schedule has failed. */
void *hem_coll_list(const hem_coll *coll, size_t count, size_t each);

/* For a loop that adds like steps for each piece of the vector and has done `done` bytes: whether
   to go on. After the first piece it foretells the rest, from the steps before the loop. */
bool hem_coll_goes_on(const hem_coll *coll, size_t steps_before, size_t piece, size_t done);
/* Carries out a method on one slice of the vector after another. */
void hem_coll_in_slices(hem_coll coll, hem_coll_method *method);
/* A reduce-scatter as an allreduce of all blocks in scratch, of which each rank keeps one. */
void hem_coll_keep_own_block(hem_coll coll, hem_coll_method *allreduce);

size_t hem_coll_all_blocks(const hem_coll *coll);
/* One of several nearly equal parts. */
hem_span hem_coll_part(const hem_coll *coll, hem_span whole, size_t parts, size_t which);

/* The largest power of two among the ranks. The first 2 * pairs ranks count as one for each two:
   the root, or else the odd one, acts for both. */
typedef struct {
    int size, pairs, root;
    int place; /* this rank's or its pair's */
    int twin;  /* the other rank of the pair, or -1 */
    bool acts;
} hem_core;
hem_core hem_coll_core(const hem_coll *coll);
int hem_core_rank(const hem_core *core, int place);
int hem_core_place(const hem_core *core, int rank);
/* Before and after the core's work. The first returns where this rank's part then lies. */
hem_ref hem_core_fold(const hem_coll *coll, const hem_core *core, hem_ref into);
void hem_core_unfold(const hem_coll *coll, const hem_core *core);

/* All of a collective, by a method that the table has given. */
static inline void hem_coll_write(const hem_coll *coll, hem_coll_method *method)
{
    method(*coll);
    if (coll->divider)
        hem_coll_divide(coll);
}

static inline void hem_coll_next_round(const hem_coll *coll)
{
    hem_schedule_next_round(coll->schedule);
}

/* A rank's block among those that `spans` lists, or among equal ones if that is NULL. */
static inline hem_span hem_coll_block(const hem_coll *coll, const hem_span *spans, int rank)
{
    return spans ? spans[rank] : (hem_span){(size_t)rank * coll->bytes, coll->bytes};
}

/* So many blocks that follow each other, at least one. */
static inline hem_span hem_coll_blocks(const hem_coll *coll, int first, int count)
{
    const size_t offset = hem_coll_block(coll, coll->recv_spans, first).offset;
    const hem_span last = hem_coll_block(coll, coll->recv_spans, first + count - 1);
    return (hem_span){offset, last.offset + last.bytes - offset};
}

/* The rank at a distance from -p to p around the ring. */
static inline int hem_coll_around(const hem_coll *coll, int distance)
{
    return (coll->rank + distance + coll->size) % coll->size;
}

static inline hem_ref hem_ref_at(hem_ref ref, size_t offset)
{
    return (hem_ref){ref.buffer, ref.offset + offset};
}

static inline bool hem_ref_same(hem_ref a, hem_ref b)
{
    return a.buffer == b.buffer && a.offset == b.offset;
}

static inline hem_place hem_ref_place(hem_ref ref, ptrdiff_t stride)
{
    return (hem_place){.buffer = ref.buffer, .offset = (ptrdiff_t)ref.offset, .stride = {stride}};
}

#endif

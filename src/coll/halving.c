/* Reduce-scatter plus allgather (Rabenseifner), for long messages on many ranks. Partners 1, 2, 4,
   ... apart halve the part that they work on, and then retrace their steps. Reduce ends with a
   gather instead, and broadcast begins with a scatter (van de Geijn). The ranks stay in order.

   Each takes 2 log2 p rounds and sends at most 2 n bytes, rounding aside. Where p is no power of
   two, the ranks beyond one fold into a neighbour: at most 2 L rounds and 3 n bytes. Reduce takes
   those rounds for each slice, and a slice of scratch. Reduce-scatter allreduces p n bytes. */
#include "coll/algorithm.h"

typedef struct {
    int peer;
    hem_span mine, theirs;
    /* Whether the way from the root has reached each of the two before they part. */
    bool i_lead, they_lead;
} parting;

typedef struct {
    hem_core core;
    int count; /* 0 on a rank that is folded away */
    parting steps[32];
} path;

static path path_of(const hem_coll *coll)
{
    path way = {.core = hem_coll_core(coll)};
    const int from_root = way.core.place ^ hem_core_place(&way.core, coll->root);
    hem_span part = {0, coll->bytes};
    for (int distance = 1; way.core.acts && distance < way.core.size; distance *= 2) {
        const bool upper = way.core.place & distance;
        way.steps[way.count] =
            (parting){.peer = hem_core_rank(&way.core, way.core.place ^ distance),
                      .mine = hem_coll_part(coll, part, 2, upper),
                      .theirs = hem_coll_part(coll, part, 2, !upper),
                      .i_lead = from_root < distance,
                      .they_lead = (from_root ^ distance) < distance};
        part = way.steps[way.count++].mine;
    }
    return way;
}

static void swap(const hem_coll *coll, int peer, const hem_span *out, const hem_span *in)
{
    if (out)
        hem_coll_send(coll, peer, hem_ref_at(coll->recv, out->offset), out->bytes);
    if (in)
        hem_coll_receive(coll, peer, hem_ref_at(coll->recv, in->offset), in->bytes);
    hem_coll_next_round(coll);
}

static void reduce_scatter(const hem_coll *coll, const path *way)
{
    hem_ref partial = hem_core_fold(coll, &way->core, coll->recv);
    for (const parting *step = way->steps; step < way->steps + way->count; step++) {
        hem_coll_send(coll, step->peer, hem_ref_at(partial, step->theirs.offset),
                      step->theirs.bytes);
        hem_coll_receive_reduce(coll, step->peer, hem_ref_at(coll->recv, step->mine.offset),
                                hem_ref_at(partial, step->mine.offset), step->mine.bytes);
        hem_coll_next_round(coll);
        partial = coll->recv;
    }
    hem_coll_copy(coll, coll->recv, partial, coll->bytes);
}

void hem_allreduce_halving(hem_coll coll)
{
    const path way = path_of(&coll);
    reduce_scatter(&coll, &way);
    for (int i = way.count - 1; i >= 0; i--)
        swap(&coll, way.steps[i].peer, &way.steps[i].mine, &way.steps[i].theirs);
    hem_core_unfold(&coll, &way.core);
}

void hem_reduce_scatter_halving(hem_coll coll)
{
    hem_coll_keep_own_block(coll, hem_allreduce_halving);
}

static void reduce_slice(hem_coll coll)
{
    const path way = path_of(&coll);
    if (coll.rank != coll.root && way.core.acts)
        coll.recv = hem_coll_scratch(&coll, coll.bytes);
    reduce_scatter(&coll, &way);
    for (int i = way.count - 1; i >= 0; i--) {
        const parting *const step = &way.steps[i];
        swap(&coll, step->peer, step->they_lead ? &step->mine : NULL,
             step->i_lead ? &step->theirs : NULL);
    }
}

void hem_reduce_halving(hem_coll coll)
{
    hem_coll_in_slices(coll, reduce_slice);
}

void hem_bcast_halving(hem_coll coll)
{
    const path way = path_of(&coll);
    for (const parting *step = way.steps; step < way.steps + way.count; step++)
        swap(&coll, step->peer, step->i_lead ? &step->theirs : NULL,
             step->they_lead ? &step->mine : NULL);
    /* Whoever led still has both halves. */
    for (int i = way.count - 1; i >= 0; i--) {
        const parting *const step = &way.steps[i];
        swap(&coll, step->peer, step->they_lead ? NULL : &step->mine,
             step->i_lead ? NULL : &step->theirs);
    }
    hem_core_unfold(&coll, &way.core);
}

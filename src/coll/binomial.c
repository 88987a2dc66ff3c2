/* A binomial tree, for short messages. Aligned groups of 1, 2, 4, ... ranks join in pairs, and each
   is headed by the root if it has it, or else by its first rank. So the ranks stay in order for any
   root and any p.

   Broadcast: L rounds, L n bytes sent. Reduce: L rounds for each slice, n bytes sent, a slice of
   scratch. Gather and scatter: L rounds, at most (p - 1) n bytes sent and as much scratch. */
#include "coll/algorithm.h"

typedef struct {
    int head, first, count;
} group;

typedef struct {
    int parent; /* -1 at the root */
    group own;  /* the largest that this rank heads */
    int child_count;
    group children[32]; /* the smallest first */
} family;

static group group_around(const hem_coll *coll, int rank, int width)
{
    const int first = rank & -width;
    return (group){.head = (coll->root & -width) == first ? coll->root : first,
                   .first = first,
                   .count = HEM_LESSER(width, coll->size - first)};
}

static family family_of(const hem_coll *coll)
{
    family found = {.parent = -1, .own = group_around(coll, coll->rank, 1)};
    for (int width = 1; width < coll->size; width *= 2) {
        const group joined = group_around(coll, coll->rank, 2 * width);
        if (joined.head != coll->rank) {
            found.parent = joined.head;
            break;
        }
        const group other = group_around(coll, coll->rank ^ width, width);
        if (other.count > 0)
            found.children[found.child_count++] = other;
        found.own = joined;
    }
    return found;
}

void hem_bcast_binomial(hem_coll coll)
{
    const family tree = family_of(&coll);
    if (tree.parent >= 0)
        hem_coll_receive(&coll, tree.parent, coll.recv, coll.bytes);
    for (int i = tree.child_count - 1; i >= 0; i--) {
        hem_coll_next_round(&coll);
        hem_coll_send(&coll, tree.children[i].head, coll.recv, coll.bytes);
    }
}

static void reduce_slice(hem_coll coll)
{
    const family tree = family_of(&coll);
    const hem_ref sum =
        tree.parent < 0 || tree.child_count == 0 ? coll.recv : hem_coll_scratch(&coll, coll.bytes);
    hem_ref partial = coll.send;
    for (int i = 0; i < tree.child_count; i++) {
        hem_coll_receive_reduce(&coll, tree.children[i].head, sum, partial, coll.bytes);
        hem_coll_next_round(&coll);
        partial = sum;
    }
    if (tree.parent >= 0)
        hem_coll_send(&coll, tree.parent, partial, coll.bytes);
    else
        hem_coll_copy(&coll, coll.recv, partial, coll.bytes);
}

void hem_reduce_binomial(hem_coll coll)
{
    hem_coll_in_slices(coll, reduce_slice);
}

static void move_pieces(const hem_coll *coll, bool sends, int peer, group owners)
{
    const hem_span span = hem_coll_blocks(coll, owners.first, owners.count);
    (sends ? hem_coll_send : hem_coll_receive)(coll, peer, hem_ref_at(coll->recv, span.offset),
                                               span.bytes);
}

void hem_gather_pieces(hem_coll coll)
{
    const family tree = family_of(&coll);
    for (int i = 0; i < tree.child_count; i++)
        move_pieces(&coll, false, tree.children[i].head, tree.children[i]);
    hem_coll_next_round(&coll);
    if (tree.parent >= 0)
        move_pieces(&coll, true, tree.parent, tree.own);
}

void hem_scatter_pieces(hem_coll coll)
{
    const family tree = family_of(&coll);
    if (tree.parent >= 0)
        move_pieces(&coll, false, tree.parent, tree.own);
    for (int i = tree.child_count - 1; i >= 0; i--) {
        hem_coll_next_round(&coll);
        move_pieces(&coll, true, tree.children[i].head, tree.children[i]);
    }
}

/* Where a rank keeps the blocks of its group: the root all of them in the caller's buffer, any
   other head those after its own in scratch. */
typedef struct {
    hem_ref start;
    int first;
    size_t bytes;
} shelf;

static shelf shelf_for(hem_coll *coll, const family *tree, hem_ref at_root)
{
    if (tree->parent < 0)
        return (shelf){.start = at_root};
    const size_t bytes = (size_t)(tree->own.count - 1) * coll->bytes;
    return (shelf){hem_coll_scratch(coll, bytes), coll->rank + 1, bytes};
}

static hem_ref block_on(const hem_coll *coll, const shelf *blocks, int rank)
{
    return hem_ref_at(blocks->start, (size_t)(rank - blocks->first) * coll->bytes);
}

void hem_gather_binomial(hem_coll coll)
{
    const family tree = family_of(&coll);
    const shelf blocks = shelf_for(&coll, &tree, coll.recv);
    for (const group *child = tree.children; child < tree.children + tree.child_count; child++)
        hem_coll_receive(&coll, child->head, block_on(&coll, &blocks, child->first),
                         (size_t)child->count * coll.bytes);
    if (tree.parent < 0) {
        hem_coll_copy(&coll, block_on(&coll, &blocks, coll.rank), coll.send, coll.bytes);
        return;
    }
    hem_coll_next_round(&coll);
    hem_coll_send(&coll, tree.parent, coll.send, coll.bytes);
    if (blocks.bytes > 0)
        hem_coll_send(&coll, tree.parent, blocks.start, blocks.bytes);
}

void hem_scatter_binomial(hem_coll coll)
{
    const family tree = family_of(&coll);
    const shelf blocks = shelf_for(&coll, &tree, coll.send);
    if (tree.parent >= 0)
        hem_coll_receive(&coll, tree.parent, coll.recv, coll.bytes);
    if (blocks.bytes > 0)
        hem_coll_receive(&coll, tree.parent, blocks.start, blocks.bytes);
    for (int i = tree.child_count - 1; i >= 0; i--) {
        const group *const child = &tree.children[i];
        hem_coll_next_round(&coll);
        hem_coll_send(&coll, child->head, block_on(&coll, &blocks, child->first),
                      (size_t)child->count * coll.bytes);
    }
    if (tree.parent < 0)
        hem_coll_copy(&coll, coll.recv, block_on(&coll, &blocks, coll.rank), coll.bytes);
}
